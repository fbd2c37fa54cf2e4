//! Compiled code on disk. Loading it runs it as it is, so it is kept only where no other user can change it.

use std::{fs::DirBuilder, path::Path};

use wasmtime::{Cache, CacheConfig};

const MAX_BYTES: u64 = 256 << 20;

/// The cache in `folder`, which is created if need be. `None` if it cannot be made, or is not the user's alone.
pub(crate) fn open(folder: &Path) -> Option<Cache> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).ok()?;
    let folder = folder.canonicalize().ok()?;
    #[cfg(unix)]
    is_private(&folder).then_some(())?;
    let mut config = CacheConfig::new();
    // Its default compresses a much-used entry again, harder, on a thread that a short process does not wait for.
    let level = config.baseline_compression_level();
    config.with_directory(folder).with_files_total_size_soft_limit(MAX_BYTES).with_optimized_compression_level(level);
    Cache::new(config).ok()
}

/// Whether only this user can enter the folder, and nobody else but root can put another in its place.
#[cfg(unix)]
fn is_private(folder: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    const STICKY: u32 = 0o1000;

    let user = rustix::process::geteuid().as_raw();
    let is_safe_parent = |parent: &Path| {
        parent.metadata().is_ok_and(|parent| {
            [user, 0].contains(&parent.uid()) && (parent.mode() & 0o022 == 0 || parent.mode() & STICKY != 0)
        })
    };
    folder.metadata().is_ok_and(|own| own.uid() == user && own.mode() & 0o077 == 0)
        && folder.ancestors().skip(1).all(is_safe_parent)
}

#[cfg(all(test, unix))]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;

    #[test]
    fn a_folder_that_others_could_change_is_not_used() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("compiled");
        let set_mode = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        set_mode(parent.path(), 0o755);
        assert!(open(&folder).is_some());
        set_mode(&folder, 0o770);
        assert!(open(&folder).is_none());
        set_mode(&folder, 0o700);
        set_mode(parent.path(), 0o777);
        assert!(open(&folder).is_none());
    }
}
