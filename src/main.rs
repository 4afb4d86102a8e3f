//! The `firesteel` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    firesteel::cli::run(std::env::args_os(), None).into()
}
