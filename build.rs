//! Links the program at a fixed address on Linux. Relocating a position-independent one touches over a hundred pages
//! at every start, which is a large part of a small run.

fn main() {
    let target = |key: &str| std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    // A static build chooses its own start-up files, which must match how it is linked.
    if target("OS") == "linux" && target("ENV") == "gnu" && !target("FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
