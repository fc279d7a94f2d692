//! Finds the files behind a `repoURL`.

use crate::diagnostic::without_credentials;
use crate::repo::recipe::Obstacle;
use crate::repo::repository::{Repository, SourceTree};

pub fn tree_of(url: &str, repository: &Repository<'_>) -> Result<SourceTree, Obstacle> {
    match repository.mapped(&[url])? {
        Some(tree) => Ok(tree),
        None if repository.has_remote(url) => Ok(repository.tree.clone()),
        None => Err(Obstacle::not_followed(format!(
            "the source is not this repository; give its files with --source {}=DIR",
            without_credentials(url)
        ))),
    }
}
