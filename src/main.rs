//! The `kubectl-overlay` executable. kubectl finds it by this name and runs it as `kubectl
//! overlay`. It is also the entry point of the container image. All of its code is in the library.

fn main() -> std::process::ExitCode {
    krm_overlay::App::new().run()
}
