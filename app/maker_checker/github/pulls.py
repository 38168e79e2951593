"""Pull requests. Their files and diffs are read with git, as the API cuts large ones short."""

from dataclasses import dataclass

from maker_checker.github.api import Api
from maker_checker.github.models import PullRequest


@dataclass(frozen=True)
class Pulls:
    api: Api
    path: str

    def get(self, number: int) -> PullRequest:
        return self.api.get(f"{self.path}/pulls/{number}", PullRequest)

    def open_with_head(self, sha: str) -> list[PullRequest]:
        """Check events name no pull request from a fork, so the open ones are searched."""
        pulls = self.api.pages(f"{self.path}/pulls", PullRequest, state="open")
        return [pull for pull in pulls if pull.head.sha == sha]
