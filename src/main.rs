/// Most queries are over in milliseconds. Huge pages spare them thousands of page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    icpsolve::cli::main()
}
