"""Speed, memory and quality, each beside a baseline in the same run. See docs/performance.md."""
