mod comments;
mod editing;
mod generate;
mod helpers;
mod random;
mod reading;
