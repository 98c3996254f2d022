# tests/e2e/test_html.py and test_timeline.py open the HTML pages in it.
TEST_PACKAGES += chromium
