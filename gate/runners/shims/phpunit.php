<?php
// PHP runs this before each script. If the script is PHPUnit, it edits the arguments: a JUnit report for us, no stop
// at a failure, and only the chosen tests.
(static function () {
    $arguments = $_SERVER['argv'] ?? [''];
    // A PHPUnit that a test starts is that test's business, and may well be meant to fail.
    $insideATest = getenv('SUPERVISOR_IN_TEST') || getenv('PYTEST_CURRENT_TEST');
    $runsNoTest = preg_grep('/^(-h|--(help|version|list-.*|(atleast|check)-version|.*-configuration|warm-.*))$/', array_diff($arguments, ['--no-configuration']));
    if ($insideATest || $runsNoTest || !preg_match('/^phpunit([-\d.]*\.phar)?$/', basename($arguments[0]))) {
        return;
    }
    putenv('SUPERVISOR_IN_TEST=1');
    $report = dirname(__DIR__) . '/phpunit-' . bin2hex(random_bytes(6)) . '.junit';
    touch($report); // it stays empty if PHPUnit does not get to its end

    $added = ['--log-junit', $report];
    if (is_file(__DIR__ . '/phpunit-filter') && !preg_grep('/^--filter/', $arguments)) {
        array_push($added, '--filter', file_get_contents(__DIR__ . '/phpunit-filter'));
    }
    $kept = [];
    $usersReport = null;
    $config = null;
    for ($at = 1; $at < count($arguments); $at++) {
        [$option, $value] = explode('=', $arguments[$at], 2) + [1 => null];
        if ($option === '--log-junit') {
            $usersReport = $value ?? $arguments[++$at];
        } elseif (strpos($option, '--stop-on-') !== 0) {
            $kept[] = $arguments[$at];
        }
        if ($option === '-c' || $option === '--configuration') {
            $config = $value ?? $arguments[$at + 1] ?? null;
        }
    }
    $_SERVER['argv'] = $GLOBALS['argv'] = array_merge([$arguments[0]], $added, $kept);
    $_SERVER['argc'] = $GLOBALS['argc'] = count($_SERVER['argv']);

    // No argument overrides stopOnFailure in a config file. The later tests are then not seen, so the failure stands.
    $configs = is_file($config ?? '') ? [$config] : glob(($config ?? '.') . '/phpunit*.xml*');
    $stopsEarly = preg_grep('/stopOn\w+\s*=\s*.true/', array_map('file_get_contents', $configs));
    $goesOn = is_file(__DIR__ . '/past-failures') && !$stopsEarly;
    $folder = getcwd();

    $finish = static function () use ($report, $usersReport, $goesOn, $folder) {
        if ($usersReport !== null && chdir($folder)) {
            is_dir(dirname($usersReport)) || mkdir(dirname($usersReport), 0777, true);
            copy($report, $usersReport);
        }
        if ($goesOn && preg_match('/<(failure|error) type="(?![^"]*Risky)/', file_get_contents($report))) {
            touch(__DIR__ . '/went-on');
            exit(0);
        }
    };
    // Registered in two steps, so that it comes after the project's own shutdown functions, which `exit` would skip.
    register_shutdown_function('register_shutdown_function', $finish);
})();
