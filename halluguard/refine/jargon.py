"""Software terms and chat shorthand. The word lists lack most of them, and would offer a near word."""

JARGON = frozenset(
    """
    addr admin agg airflow alloc ansible apis args argparse argv arr async asyncio attr attrs auth awk axios
    babel backend bashrc bool boto btw calc cfg chmod chown cli cmake cmd cmds cols concat conda conf config
    configs const cpp cron crontab csv ctrl ctx cuda cython dataclass dataframe deps dest dev devs dict dicts
    diff diffs dir dirs django dtype dunder elif endpoint enum enums env envs eslint eval exe exec expr
    fastapi fmt frontend func funcs fyi getter gradle grafana graphql grep groupby grpc gunicorn gzip heroku
    hostname href idk idx iframe iirc imho impl init inline int ints iter itertools jinja json jupyter kafka
    keras kotlin kube kubectl kwargs lambda langchain len libs lint linter linting localhost lodash logit
    logits lol lora lstm makefile malloc matplotlib memoize memoization middleware mkdir mongo msg mutex mypy
    mysql namespace nginx nodejs npm nullable num numba numpy oauth obj ollama param params perf pkg pls plz
    pnpm polars postgres pragma prisma proc proto ptr pydantic pyenv pylint pyright pyspark pytest pythonic
    pytorch readme rebase redis redux regex regexp repl repo repos repr req resp rsync runtime scipy sed
    serde sklearn softmax sqlite src stderr stdin stdlib stdout str struct structs sudo svelte symlink sys
    systemd tbh tcp terraform thx tmp tmux todo tokenizer tokio toml tox tqdm tsconfig tuple typedef uint
    uniq unix upsert url urls usr util utils uuid uvicorn val vals var vars vec venv vite vitest vue wasm
    webhook webpack wget xargs yaml yml zod zsh
    """.split()
)
