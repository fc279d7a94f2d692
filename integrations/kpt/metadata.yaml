# The function's entry for a kpt catalog. The release workflow fills in the image and the address.
image: "@IMAGE@"
description: Move, rename, patch, validate and slice resources, changing nothing else.
tags: [mutator, validator, generator, namespace, rename, patch, images, labels, schema]
sourceURL: "@URL@"
examplePackageURLs:
  - "@URL@/tree/main/testdata/shop"
license: Apache-2.0
