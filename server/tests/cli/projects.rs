use forelink_tests::Case;

#[test]
fn the_catalog_alone_finds_and_repairs_each_project() {
    for case in Case::folders().iter().map(|folder| Case::read(folder)).filter(|case| !case.needs_probe) {
        case.hold_forelink_to_it(&["--no-probe"]);
        if case.fixable {
            case.fixed_by_forelink(&["--no-probe"]);
        }
    }
}
