//! Runs another program with a timeout, and collects its stdout and stderr.
//!
//! A child cannot hang the run: its pipes are served by threads, and its output is limited. On a
//! timeout or Ctrl-C, its whole process group is killed.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use krm_yaml::MAX_INPUT_BYTES;

use super::interrupt::Interrupt;
use super::pipe::Pipe;
use crate::config::{Argv, Timeout};
use crate::diagnostic::{
    Diagnostic, Error, ErrorKind, Message, Note, Result, Severity, Sink, io_reason,
};

const MAX_STDERR: usize = 64 << 10;
/// How often to check for a timeout or an interrupt.
const POLL: Duration = Duration::from_millis(20);
/// How long to keep reading after a child has exited. A background process that it started may hold
/// its pipes open.
const LINGER: Duration = Duration::from_secs(1);

/// A command that is ready to run.
#[derive(Clone)]
pub struct Process {
    pub command: Argv,
    /// The working directory. A program with a `/` in its name is also relative to it.
    pub folder: PathBuf,
    pub timeout: Timeout,
    /// Environment variables to set, besides those that the child inherits.
    pub variables: Vec<(String, OsString)>,
    /// Environment variables that the child must not inherit.
    pub unset_variables: &'static [&'static str],
    /// The child is stopped if it prints more bytes than this.
    pub max_stdout: usize,
    pub terminal: Terminal,
}

/// Whether a child can use our terminal.
#[derive(Clone, Copy, PartialEq)]
pub enum Terminal {
    /// It gets a process group of its own, which can be killed whole.
    Detached,
    /// It stays in our group, as only that may read the terminal, say for a password.
    Shared,
}

/// The output and exit status of a child that has exited.
#[derive(Clone)]
pub struct Finished {
    pub stdout: Vec<u8>,
    pub stderr: String,
    pub status: ExitStatus,
    /// Whether a background process of the child's still held stdout open, so that it may be
    /// incomplete.
    pub is_stdout_open: bool,
}

struct Pipes {
    stdout: Pipe,
    stderr: Pipe,
}

/// Why we stopped waiting for a child.
enum Abandoned {
    Interrupted,
    TimedOut,
    TooMuchOutput,
    Lost(io::Error),
}

impl From<io::Error> for Abandoned {
    fn from(error: io::Error) -> Self {
        Self::Lost(error)
    }
}

impl Process {
    pub fn new(command: Argv, folder: impl Into<PathBuf>, timeout: Timeout) -> Self {
        Self {
            command,
            folder: folder.into(),
            timeout,
            variables: Vec::new(),
            unset_variables: &[],
            max_stdout: MAX_INPUT_BYTES - 1,
            terminal: Terminal::Detached,
        }
    }

    pub fn name(&self) -> &str {
        self.command.program()
    }

    /// Runs the command and waits for it. A non-zero exit status is not an error here; see
    /// [`Self::check_success`].
    pub fn run(&self, stdin: Vec<u8>, interrupt: Interrupt) -> Result<Finished> {
        interrupt.defer();
        interrupt.check()?;
        let mut child = self.spawn().map_err(|error| self.start_error(&error))?;
        let mut pipes = connect(&mut child, stdin, self.max_stdout).map_err(|error| {
            kill(&mut child);
            self.start_error(&error)
        })?;
        let outcome = self.wait(&mut child, &mut pipes.stdout, interrupt);
        if outcome.is_err() {
            kill(&mut child);
        }
        let stderr = stderr_text(pipes.stderr);
        match outcome {
            Ok(status) => Ok(Finished {
                is_stdout_open: !pipes.stdout.is_closed,
                stdout: pipes.stdout.bytes,
                stderr,
                status,
            }),
            Err(why) => Err(self.error(&self.explain(&why), &stderr)),
        }
    }

    pub fn check_success(&self, finished: &Finished) -> Result<()> {
        if finished.status.success() {
            return Ok(());
        }
        Err(self.error(&format!("failed ({})", finished.status), &finished.stderr))
    }

    /// For a program whose stdout we read as data: shows its stderr as notes, and warns if the data
    /// may be incomplete.
    pub fn report_notes(&self, finished: &Finished, sink: &mut Sink) {
        let name = self.name();
        for line in finished.stderr.lines() {
            sink.report(Diagnostic::new(
                Severity::Info,
                Message::from(format!("{name}: ")).foreign(line),
            ));
        }
        if finished.is_stdout_open {
            sink.report(Diagnostic::warning(format!(
                "`{name}` left a process running that holds its stdout, \
                and what that prints is not read; \
                wait for it, or redirect its output"
            )));
        }
    }

    /// An error of the form "`PROGRAM` WHAT", with the program's stderr attached.
    pub fn error(&self, what: &str, stderr: &str) -> Error {
        let message = format!("`{}` {what}", self.name());
        Diagnostic::new(Severity::Error, message)
            .with_notes([Note::Stderr(stderr.to_owned())])
            .into()
    }

    fn is_given_by_path(&self) -> bool {
        Path::new(self.name()).components().count() > 1
    }

    fn spawn(&self) -> io::Result<Child> {
        let program = if self.is_given_by_path() {
            std::path::absolute(self.folder.join(self.name()))?
        } else {
            self.name().into()
        };
        let mut command = Command::new(program);
        for name in self.unset_variables {
            command.env_remove(name);
        }
        command
            .args(self.command.arguments())
            .envs(self.variables.iter().cloned())
            .current_dir(&self.folder);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        #[cfg(unix)]
        if self.terminal == Terminal::Detached {
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
        }
        command.spawn()
    }

    fn start_error(&self, error: &io::Error) -> Error {
        if error.kind() == io::ErrorKind::NotFound
            && !self.is_given_by_path()
            && self.folder.exists()
        {
            let message = format!("`{}` is not on the PATH; install it", self.name());
            return Error::of_kind(ErrorKind::NoSuchProgram, message);
        }
        self.error(
            &format!(
                "cannot be started in {}: {}",
                self.folder.display(),
                io_reason(error)
            ),
            "",
        )
    }

    fn wait(
        &self,
        child: &mut Child,
        stdout: &mut Pipe,
        interrupt: Interrupt,
    ) -> Result<ExitStatus, Abandoned> {
        let deadline = Instant::now() + self.timeout.0;
        // A child usually exits just after it closes its stdout, so start with a short pause.
        let mut pause = Duration::from_micros(50);
        loop {
            stdout.receive_until(Instant::now() + POLL)?;
            let status = child.try_wait()?;
            if status.is_some() {
                stdout.receive_until(Instant::now() + LINGER)?;
            }
            if stdout.is_over_limit {
                return Err(Abandoned::TooMuchOutput);
            }
            if let Some(status) = status {
                return Ok(status);
            }
            if interrupt.is_asked_for() {
                return Err(Abandoned::Interrupted);
            }
            if Instant::now() > deadline {
                return Err(Abandoned::TimedOut);
            }
            if stdout.is_closed {
                std::thread::sleep(pause);
                pause = POLL.min(pause * 2);
            }
        }
    }

    fn explain(&self, why: &Abandoned) -> String {
        match why {
            Abandoned::Interrupted => "was interrupted".to_owned(),
            Abandoned::TimedOut => {
                format!(
                    "did not finish in {:?}; raise `timeout` if it needs longer",
                    self.timeout.0
                )
            }
            Abandoned::TooMuchOutput => match self.max_stdout.div_ceil(1 << 20) {
                size if size < 1024 => format!("printed more than the limit of {size} MiB"),
                size => format!("printed more than the limit of {} GiB", size / 1024),
            },
            Abandoned::Lost(error) => {
                format!("gave output that cannot be read: {}", io_reason(error))
            }
        }
    }
}

/// Starts a thread for each of the three pipes. A child that writes before it reads, or never
/// reads, then cannot deadlock with us.
fn connect(child: &mut Child, input: Vec<u8>, max_stdout: usize) -> io::Result<Pipes> {
    let (Some(mut stdin), Some(stdout), Some(stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    std::thread::Builder::new().spawn(move || stdin.write_all(&input))?;
    Ok(Pipes {
        stdout: Pipe::read(stdout, max_stdout)?,
        stderr: Pipe::read(stderr, MAX_STDERR)?,
    })
}

/// The child's stderr, cut at the end of a line if it is too long.
fn stderr_text(mut pipe: Pipe) -> String {
    // What was read before a failure is still worth showing.
    let _ = pipe.receive_until(Instant::now() + LINGER);
    if pipe.is_over_limit {
        // A cut in the middle of a Secret's value would get past the mask.
        pipe.bytes
            .truncate(memchr::memrchr(b'\n', &pipe.bytes).map_or(0, |at| at + 1));
        pipe.bytes.extend(b"(more was left out)");
    }
    String::from_utf8_lossy(&pipe.bytes).trim_end().to_owned()
}

/// Kills the child and its process group. SIGTERM comes first, since `docker run` needs a moment to
/// stop its container.
fn kill(child: &mut Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let group = Pid::from_child(child);
        let _ = kill_process_group(group, Signal::TERM);
        let grace = Instant::now() + Duration::from_millis(500);
        while matches!(child.try_wait(), Ok(None)) && Instant::now() < grace {
            std::thread::sleep(POLL);
        }
        let _ = kill_process_group(group, Signal::KILL);
    }
    let _ = child.kill();
    let _ = child.wait();
}
