"""A stand-in for GitHub on loopback, with real git behind it. See README.md in this folder."""

from fake_github.github import FakeGitHub
from fake_github.pull import FakePull
from fake_github.records import CheckRun, Comment
from fake_github.repository import FakeRepository

__all__ = ["CheckRun", "Comment", "FakeGitHub", "FakePull", "FakeRepository"]
