fn main() -> std::process::ExitCode {
    icpsolve::cli::main()
}
