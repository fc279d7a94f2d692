//! Reads a child process's stdout or stderr on a thread of its own.
//!
//! The child therefore never blocks on a full pipe, and the caller can wait for output with a
//! deadline.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Instant;

/// The output that a child has written so far.
pub struct Pipe {
    chunks: Receiver<io::Result<Vec<u8>>>,
    /// The most bytes to keep. Any more are read and dropped.
    limit: usize,
    pub bytes: Vec<u8>,
    pub is_over_limit: bool,
    /// Whether every process that could write to it has closed it.
    pub is_closed: bool,
}

impl Pipe {
    /// Starts the thread that reads.
    pub fn read(mut reader: impl Read + Send + 'static, limit: usize) -> io::Result<Self> {
        let (sender, chunks) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            let mut total: usize = 0;
            loop {
                match reader.read(&mut buffer) {
                    Ok(0) => return,
                    Ok(count) => {
                        // Keep reading even if the receiver is gone, so that a background process
                        // does not get SIGPIPE.
                        if total <= limit {
                            let _ = sender.send(Ok(buffer[..count].to_vec()));
                        }
                        total = total.saturating_add(count);
                    }
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => {
                        let _ = sender.send(Err(error));
                        return;
                    }
                }
            }
        })?;
        Ok(Self {
            chunks,
            limit,
            bytes: Vec::new(),
            is_over_limit: false,
            is_closed: false,
        })
    }

    /// Appends output to `bytes` until the pipe closes or the deadline passes.
    pub fn receive_until(&mut self, deadline: Instant) -> io::Result<()> {
        loop {
            match self
                .chunks
                .recv_timeout(deadline.saturating_duration_since(Instant::now()))
            {
                Ok(chunk) => {
                    let chunk = chunk?;
                    let room = self.limit - self.bytes.len();
                    self.is_over_limit |= chunk.len() > room;
                    self.bytes.try_reserve(chunk.len().min(room))?;
                    self.bytes
                        .extend_from_slice(&chunk[..chunk.len().min(room)]);
                }
                Err(RecvTimeoutError::Timeout) => return Ok(()),
                Err(RecvTimeoutError::Disconnected) => {
                    self.is_closed = true;
                    return Ok(());
                }
            }
        }
    }
}
