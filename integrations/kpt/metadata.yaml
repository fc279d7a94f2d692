# The function's entry for a kpt catalog. The release workflow fills in the image and the address.
image: "@IMAGE@"
description: Move resources to a namespace, patch them and slice them into files, changing nothing else.
tags: [mutator, validator, generator, namespace, patch]
sourceURL: "@URL@"
examplePackageURLs:
  - "@URL@/tree/main/testdata/shop"
license: Apache-2.0
