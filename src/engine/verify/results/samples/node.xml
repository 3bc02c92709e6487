<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testcase name="passes" time="0.001155" classname="test"/>
	<testsuite name="group" time="0.001918" disabled="0" errors="0" tests="3" failures="1" skipped="1">
		<testcase name="fails" time="0.001148" classname="test" failure="1 == 2">
			<failure type="testCodeFailure" message="1 == 2">
Error [ERR_TEST_FAILURE]: 1 == 2
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: 1 == 2
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 1,
    expected: 2,
    operator: '=='
  }
}
			</failure>
		</testcase>
		<testcase name="inner" time="0.000192" classname="test"/>
		<testcase name="skipped" time="0.000111" classname="test">
			<skipped type="skipped" message="true"/>
		</testcase>
	</testsuite>
	<!-- tests 4 -->
	<!-- suites 1 -->
	<!-- pass 2 -->
	<!-- fail 1 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 0 -->
	<!-- duration_ms 110.6399 -->
</testsuites>
