//! `kubectl-overlay`.

fn main() -> std::process::ExitCode {
    krm_overlay::App::new().run()
}
