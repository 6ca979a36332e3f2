ptx:
  image: python:3.12
  parallel: 2
  variables:
    PTXGEN_CACHE: .ptxgen-cache
  cache:
    key: ptxgen-$CI_NODE_INDEX
    paths: [.ptxgen-cache]
    when: always
  script:
    # PTXGEN_WHEEL says where you keep the wheel that scripts/wheel builds.
    - pip install "ptxgen[nvidia] @ $PTXGEN_WHEEL"
    - make ir
    - ptxgen check build/ --arch sm_60,sm_90 --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --format junit > ptxgen.xml
  artifacts:
    when: always
    reports:
      junit: ptxgen.xml
