"""A push to the default branch prepares it for the next pull request."""

from dataclasses import replace

from tests.support.shop import CONTRACT, conclusions

COUNTS = "setup: cat /proc/sys/kernel/random/uuid > built\ntests: test -s built\n"


def test_only_the_default_branch_is_prepared_and_a_check_then_installs_nothing(repo, worker):
    worker.service = replace(worker.service, settings=worker.service.settings.model_copy(update={"prepare_base": True}))
    repo.open_pull({"docs/page.md": "New"})
    worker.run()
    repo.commit({"docs/old.md": ""}, "release")
    repo.commit({"docs/old.md": "Edited"}, "release")
    repo.commit({CONTRACT: COUNTS, "src/code.txt": "Old"})
    worker.run(only="recheck_outdated")
    worker.run(only="prepare")

    def installs():
        return {file.read_text() for file in worker.service.settings.data_dir.glob("cache/*/*/*/tree/built")}

    [prepared] = installs()
    pr = repo.open_pull({"src/code.txt": "New"})
    worker.run()

    assert [(job.branch, job.low_priority) for job in worker.submitted.values() if job.kind == "prepare"] == [
        ("main", True)
    ]
    assert (conclusions(pr), installs()) == (["success"], {prepared})
