/* Gives fence/launch.rs its turn before the library's own constructors. */
void intelligen_launch_if_asked(int count, char **arguments);

__attribute__((constructor(101))) static void launch(int count, char **arguments) {
    intelligen_launch_if_asked(count, arguments);
}
