//! What `ptxgen exec` and its libraries share. It does not use LLVM.
//!
//! ```text
//! ptxgen exec -> COMMAND -> libcudart -> libcuda -> Device, in the command's own process
//!      ^                 -> libnvvm, nvJitLink  -> a service of the ptxgen program
//!      +------- the journals of all processes, in the folder of the session
//! ```
//!
//! The program and the libraries come from one build, so nothing here has a stable format.

#![expect(missing_docs, reason = "a field is documented where its name leaves something open")]

pub mod c;
pub mod fatbin;
pub mod image;
pub mod journal;
pub mod recording;
pub mod service;
pub mod session;
pub mod texture;
