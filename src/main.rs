//! The `firesteel` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // A panic is reported as its statement's error; a damaged file can cause one in a decoder.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    firesteel::cli::run(std::env::args_os()).into()
}
