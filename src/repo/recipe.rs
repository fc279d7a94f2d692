//! A [`Recipe`] says how to build one unit, in terms that Flux and Argo CD share.
//!
//! It holds all that the build depends on but for the content of files. So if two revisions give the
//! same recipe, and the files that it read are the same, its result can be used for both.

use std::path::PathBuf;

use krm_yaml::Node;

use super::repository::SourceTree;
use super::variables::Variables;
use crate::diagnostic::Error;
use crate::fetch::ChartRequest;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub parts: Vec<RecipePart>,
    /// For namespaced resources that have no namespace. It may be empty.
    pub default_namespace: String,
    /// Flux's `postBuild`.
    pub variables: Option<Variables>,
    /// A map with `labels` and `annotations` for the metadata of each resource.
    pub common_metadata: Option<Node>,
}

/// One source of a unit's resources. Paths start at the top of the `tree`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum RecipePart {
    /// A kustomization as it is, built as `build` does.
    Root {
        tree: SourceTree,
        folder: String,
    },
    /// A kustomization whose file a controller has made or edited.
    Kustomization {
        tree: SourceTree,
        folder: String,
        content: Node,
    },
    Files {
        tree: SourceTree,
        files: Vec<String>,
    },
    Chart(Box<ChartRecipe>),
    /// The Applications that an ApplicationSet makes.
    Generated(Vec<Node>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ChartRecipe {
    pub chart: ChartSource,
    pub release: String,
    pub namespace: String,
    /// Layers of values, of which later ones win.
    pub values: Vec<Node>,
    /// Whether some values are in the cluster only, so that the chart may fail without them.
    pub lacks_values: bool,
    /// More flags for `helm template`.
    pub flags: Vec<String>,
    /// Kustomizations without `resources`, each of which is run on the chart's output.
    pub post_renderers: Vec<Node>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum ChartSource {
    Folder { tree: SourceTree, folder: String },
    Remote(ChartRequest),
}

/// Why a deployer gives no resources.
pub enum Obstacle {
    /// We lack something that the controller has.
    NotFollowed(NotFollowed),
    /// The controller would fail too.
    Failed(Error),
}

#[derive(Clone, Default)]
pub struct NotFollowed {
    /// Why, and what would help. Deployers with the same reason are named together.
    pub reason: String,
    /// The canonical paths of the files and folders that it would have read.
    pub files: Vec<PathBuf>,
    /// The same for those that it only may have read. They can still be roots of their own.
    pub possible_files: Vec<PathBuf>,
}

impl Obstacle {
    pub fn not_followed(reason: impl Into<String>) -> Self {
        Self::NotFollowed(NotFollowed {
            reason: reason.into(),
            ..NotFollowed::default()
        })
    }

    pub fn with_files(mut self, files: impl IntoIterator<Item = PathBuf>) -> Self {
        if let Self::NotFollowed(not_followed) = &mut self {
            not_followed.files.extend(files);
        }
        self
    }
}

impl From<Error> for Obstacle {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What a deployer comes to. It may be followed in part, as an ApplicationSet with two generators.
pub struct Planned {
    pub recipe: Recipe,
    pub left_out: Vec<NotFollowed>,
    /// The canonical paths of the files that were read to make the recipe.
    pub inputs: Vec<PathBuf>,
}

impl From<Recipe> for Planned {
    fn from(recipe: Recipe) -> Self {
        Self {
            recipe,
            left_out: Vec::new(),
            inputs: Vec::new(),
        }
    }
}
