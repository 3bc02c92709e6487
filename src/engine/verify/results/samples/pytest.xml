<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="2" skipped="2" tests="6" time="0.049" timestamp="2027-01-03T01:47:18.254213+00:00"><testcase classname="tests.test_a" name="test_passes" time="0.000" /><testcase classname="tests.test_a" name="test_fails" time="0.001"><failure message="assert 1 == 2">&gt;   def test_fails(): assert 1 == 2
                      ^^^^^^^^^^^^^
E   assert 1 == 2

tests/test_a.py:3: AssertionError</failure></testcase><testcase classname="tests.test_a" name="test_skipped" time="0.000"><skipped type="pytest.skip" message="unconditional skip">/project/pyp/tests/test_a.py:4: unconditional skip</skipped></testcase><testcase classname="tests.test_a" name="test_expected" time="0.000"><skipped type="pytest.xfail" message="" /></testcase><testcase classname="tests.test_a.TestK" name="test_each[a b]" time="0.001" /><testcase classname="tests.test_a.TestK" name="test_each[c - d]" time="0.001"><failure message="AssertionError: assert 'c - d' == 'a b'&#10;  &#10;  - a b&#10;  + c - d">self = &lt;test_a.TestK object at 0x7f16e2aa6210&gt;, n = 'c - d'

    @pytest.mark.parametrize("n", ["a b", "c - d"])
&gt;   def test_each(self, n): assert n == "a b"
                            ^^^^^^^^^^^^^^^^^
E   AssertionError: assert 'c - d' == 'a b'
E     
E     - a b
E     + c - d

tests/test_a.py:10: AssertionError</failure></testcase></testsuite></testsuites>
