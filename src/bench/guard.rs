//! Ends a campaign's queries and removes their temporary files, even if the campaign is killed.
//!
//! A process that gets SIGKILL can clean nothing up, but the system closes its pipes. So a shell waits
//! for the end of a pipe that only this process can write to, and then kills its own process group,
//! in which all queries run. A second shell waits in the same way for the first one, and then removes
//! the temporary folder, to which nothing writes any more.

use std::io;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

pub struct Guard {
    /// The leader of the queries' process group comes first. There are none outside Unix.
    shells: Vec<Child>,
    folder: Option<TempDir>,
}

impl Guard {
    pub fn start(needs_folder: bool) -> io::Result<Self> {
        let mut guard =
            Self { shells: Vec::new(), folder: needs_folder.then(tempfile::tempdir).transpose()? };
        if cfg!(unix) {
            guard.shells.push(shell("kill -KILL -$$").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
            if let Some((folder, pipe)) = guard.folder.as_ref().zip(guard.shells[0].stdout.take()) {
                guard
                    .shells
                    .push(shell(r#"command -p rm -rf -- "$1""#).arg(folder.path()).stdin(pipe).spawn()?);
            }
        }
        Ok(guard)
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_ref().map(TempDir::path)
    }

    /// A command whose process does not outlive this one.
    pub fn command(&self, program: &Path) -> Command {
        in_group(program, self.shells.first().map_or(0, Child::id))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Waiting for a child first closes its input.
        self.shells.iter_mut().for_each(|shell| drop(shell.wait()));
    }
}

/// A shell that runs `script` when its input ends. Signals to the campaign's process group miss it.
fn shell(script: &str) -> Command {
    let mut shell = in_group(Path::new("/bin/sh"), 0);
    shell.args(["-c", &format!("read -r line; {script}"), "sh"]).stdout(Stdio::null()).stderr(Stdio::null());
    shell
}

/// The group 0 is a new one.
#[cfg(unix)]
fn in_group(program: &Path, group: u32) -> Command {
    let mut command = Command::new(program);
    std::os::unix::process::CommandExt::process_group(&mut command, group.cast_signed());
    command
}

#[cfg(not(unix))]
fn in_group(program: &Path, _: u32) -> Command {
    Command::new(program)
}
