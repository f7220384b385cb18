fn main() -> std::process::ExitCode {
    panqian::main()
}
