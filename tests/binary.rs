//! The `panqian` binary again, since Cargo builds for a test only the binaries of its own package.

fn main() -> std::process::ExitCode {
    panqian::main()
}
