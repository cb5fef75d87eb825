# Copy this job into .gitlab-ci.yml, and set FORELINK_REPOSITORY to the git address of forelink.
forelink:
  image: rust:1
  variables:
    CARGO_INSTALL_ROOT: $CI_PROJECT_DIR/.forelink-install
  cache:
    key: forelink
    paths: [.forelink-install]
    when: always
  script:
    - cargo install --locked --git "$FORELINK_REPOSITORY" forelink
    - export PATH="$CARGO_INSTALL_ROOT/bin:$PATH"
    # The first run writes the report. The second prints the findings and sets the job's status.
    - forelink --check --format gitlab >gl-code-quality-report.json || test $? = 1
    - forelink --check
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
