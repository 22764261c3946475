"""Checks data frames against the command. Usage: frames.py SCENE TRACE"""

import json
import os
import pickle
import subprocess
import sys
import warnings

import pyarrow as pa

import kerntrace

path = sys.argv[2]
warnings.filterwarnings("ignore", ".*is incomplete")


def command(*words):
    program = [sys.executable, "-c", "import kerntrace._command as c; c.main()"]
    return subprocess.check_output([*program, *words], text=True, stderr=subprocess.DEVNULL)


def rows(query, *options):
    return json.loads(command("sql", path, query, "--format", "json", *options))


def same(found, expected):
    found, expected = (sorted(str(sorted(row.items())) for row in x) for x in (found, expected))
    assert found == expected, (found[:3], expected[:3])


def raises(error, text, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except error as caught:
        assert text in str(caught), caught
    else:
        raise AssertionError(arguments)


def tables():
    import pyarrow.dataset

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        trace = kerntrace.open(path)
    assert "is incomplete" in str(caught[0].message) and caught[0].filename == __file__
    assert {"processes", "kernels", "annotations", "losses"} < set(trace.tables)
    trace.to_parquet("set")
    for name in trace.tables:
        expected, table = rows(f"select * from {name}"), trace.table(name)
        same((dict(zip(table.columns, row)) for row in table), expected)
        for row in expected if name == "annotations" else []:
            row["value"] = str(row["value"])
        pa.table(table).validate(full=True)
        same(pa.table(table).to_pylist(), expected)
        stored = pyarrow.dataset.dataset(f"set/{name}", partitioning="hive").to_table()
        same(stored.to_pylist(), expected)
        assert sorted(stored.column_names) == sorted(table.columns)
    assert sorted(os.listdir("set/kernels")) == [f"process_id={id}" for id in (1, 2, 3, 4)]
    assert trace.report("kernel", format="csv") == command(
        "report", path, "--by", "kernel", "--format", "csv"
    )
    assert f"{trace}\n" == command("report", path)

    cut = pickle.loads(pickle.dumps(kerntrace.open(path, rank=[1, 2], range="step")))
    expected = rows("select name, end_ns from kernels", "--rank", "1,2", "--range", "step")
    same(pa.table(cut.table("kernels", columns=["end_ns", "name"])).to_pylist(), expected)
    assert expected and len(list(trace.table("kernels", process_id=2))) == 20

    raises(FileNotFoundError, "absent", kerntrace.open, "absent")
    raises(FileNotFoundError, "not a trace", kerntrace.open, "set")
    raises(FileNotFoundError, "not a trace", kerntrace.open, __file__)
    raises(ValueError, "kernel", trace.table, "kernel")
    raises(ValueError, "nome", trace.table, "kernels", columns=["nome"])
    raises(ValueError, "nome", trace.sql, "select nome from kernels")
    raises(ValueError, "", trace.sql, "delete from kernels")
    raises(ValueError, "nothing", trace.report, "nothing")
    raises(FileExistsError, "set", trace.to_parquet, "set")


def queries():
    trace = kerntrace.open(path)
    # Each column's type shows only in the last row, batches after the first.
    last = 150_000
    table = trace.sql(
        f"""with recursive n(i) as (select 1 union all select i + 1 from n where i < {last})
        select i, iif(i < {last}, i, 0.5) x, iif(i < {last}, null, 'é') x,
               iif(i < {last}, (1 << 60) + 1, 0.1) wide from n"""
    )
    stream = pa.RecordBatchReader.from_stream(table)
    del trace, table
    found = stream.read_all()
    found.validate(full=True)
    assert found.take([0, last - 1]).to_pylist() == [
        {"i": 1, "x": 1.0, "x:1": None, "wide": str((1 << 60) + 1)},
        {"i": last, "x": 0.5, "x:1": "é", "wide": "0.1"},
    ]
    assert found["i"].to_pylist() == list(range(1, last + 1))
    empty = pa.table(
        kerntrace.open(path).sql("select name, count(*) from kernels where 0 group by 1")
    )
    assert (len(empty), empty.schema.types) == (0, [pa.int64()] * 2), empty


def libraries():
    import duckdb
    import pandas
    import polars

    kernels = kerntrace.open(path).table("kernels")
    ((count, total, end),) = (
        row.values() for row in rows("select count(*), sum(duration_ns), max(end_ns) from kernels")
    )
    for frame in polars.DataFrame(kernels), pandas.DataFrame.from_arrow(kernels):
        assert (len(frame), frame["duration_ns"].sum()) == (count, total)
    query = "select count(*), sum(duration_ns), max(end_ns) from kernels"
    assert duckdb.sql(query).fetchall() == [(count, total, end)]
    ends = kernels.to_pandas()["end_ns"]
    assert ends.isna().sum() == 1 and int(ends.max()) == end


def cluster():
    import psutil
    from distributed import Client, LocalCluster, get_task_stream

    options = dict(host="127.0.0.1", dashboard_address=None, worker_dashboard_address=None)
    # Even with no dashboard the scheduler serves HTTP, by default on every interface.
    options["scheduler_kwargs"] = dict(dashboard=False, dashboard_address="127.0.0.1:0")
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers:
        with Client(workers) as client, get_task_stream() as tasks:
            kernels = kerntrace.dask.read(path, "kernels")
            assert kernels.npartitions == 4
            found = kernels.groupby("name").duration_ns.agg(["count", "sum"]).compute()
            view = json.loads(command("report", path, "--by", "kernel", "--format", "json"))
            assert dict(found["sum"]) == {row["name"]: row["total_ns"] for row in view}, found
            for name in "kernels annotations losses devices copies gaps steps".split():
                expected = pa.table(kerntrace.open(path).table(name)).to_pylist()
                frame = kerntrace.dask.read(path, name).compute()
                same(pa.Table.from_pandas(frame, preserve_index=False).to_pylist(), expected)

            # The analysis in docs/python.md.
            ranks = kerntrace.open(path).table("processes", columns=["process_id", "rank"])
            ranked = kernels.merge(ranks.to_pandas())
            busy = ranked.groupby(["name", "rank"]).duration_ns.sum().compute()
            assert list(busy.unstack("rank").idxmax(axis=1)) == [3, 3]
            expected = rows(
                """select k.name, p.rank, sum(k.duration_ns) duration_ns
                from kernels k join processes p using (process_id) group by 1, 2"""
            )
            same(busy.reset_index().to_dict("records"), expected)
            pids = set(client.run(os.getpid).values())
            for pid in (os.getpid(), *pids):
                hosts = {socket.laddr.ip for socket in psutil.Process(pid).net_connections()}
                assert hosts == {"127.0.0.1"}, hosts
    assert len(pids - {os.getpid()}) == len({task["worker"] for task in tasks.data}) == 2


if __name__ == "__main__":
    globals()[sys.argv[1]]()
