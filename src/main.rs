//! The program. It is a crate of its own, so it can reach only the public library.

mod cli;

/// Most queries are over in milliseconds. Huge pages spare them thousands of page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
