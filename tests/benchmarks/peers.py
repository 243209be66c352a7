"""What a user would do without evalledger. Run as `peers.py NAME ARGUMENTS`."""

import json
import sys


def duckdb_load(file, database):
    import duckdb

    with duckdb.connect(database) as db:
        db.execute("CREATE OR REPLACE TABLE samples AS FROM read_json(?)", [file])


def duckdb_group(database):
    import duckdb

    with duckdb.connect(database, read_only=True) as db:
        sql = "SELECT run, language, count(*), sum(correct::INT) FROM samples GROUP BY ALL"
        print(len(db.execute(sql).fetchall()))


def loop_count(file):
    counts = {}
    with open(file, encoding="utf-8") as lines:
        for line in lines:
            row = json.loads(line)
            if "task" in row:
                cell = counts.setdefault((row["run"], row["task"], row["language"]), [0, 0])
                cell[0] += row["correct"]
                cell[1] += 1
    print(len(counts))


def loop_rescore(file, verdicts):
    with open(file, encoding="utf-8") as lines, open(verdicts, "w", encoding="utf-8") as out:
        for line in lines:
            row = json.loads(line)
            if "task" in row:
                answer = row["output"].rpartition("\\boxed{")[2].partition("}")[0]
                key = [row[name] for name in ("run", "task", "language", "attempt")]
                out.write(json.dumps([*key, answer == row["target"]]) + "\n")


def inspect_read(file):
    from inspect_ai.log import read_eval_log

    print(len(read_eval_log(file).samples))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
