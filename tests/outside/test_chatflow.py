"""The shipped Dify apps, on Dify's own engine, against the real server. The model is scripted."""

import json
import subprocess

import pytest
from harness import HERE, RUNTIMES, ran_well

LINKED = "6f0b1c1e-52a4-4c5e-9d0a-3e1f7a93bd42"
NOTHING = {"symbols": [], "add_positions": [], "remove_positions": []} | dict.fromkeys(
    ["window", "risk_level", "preferred_time", "push"], ""
)


def run(app, *options):
    command = [RUNTIMES / "bin/python", HERE / "dify/run_chatflow.py", app, *options]
    return json.loads(ran_well(subprocess.run(command, capture_output=True, text=True, timeout=90)))


@pytest.fixture
def chat(replay, robot, tmp_path):
    """Says something to the app as `panqian connect dify` prints it. Returns the answer and the run's report."""
    replay.ok("user", "set", "me", "--positions", "601318,300750", "--time", "21:00", "--channel", robot.channel)
    replay.ok("user", "link", "me", LINKED)
    token = replay.ok("token", "create", "dify", "--delegate", "--scope", "read,prefs")
    with replay.serving() as url:
        app = tmp_path / "app.yml"
        app.write_text(replay.ok("connect", "dify", "--url", url, PANQIAN_TOKEN=token))

        def say(query, intent, *options, user=LINKED, **slots):
            script = json.dumps({"intent": {**NOTHING, "intent": intent, **slots}})
            report = run(
                app, "--mcp", url, "--token", token, "--user", user, "--query", query, "--script", script, *options
            )
            answer = report["outputs"]["answer"]
            assert answer.rstrip().endswith("以上内容仅供参考，不构成投资建议。") and ".summary" not in answer
            return answer, report

        yield say


def test_each_question_is_answered_in_the_tools_own_words(chat):
    assert "上证指数 3832.26（+0.72%）" in chat("今天大盘怎么样", "market")[0]
    answer, report = chat("看看茅台和宁德", "stock", symbols=["茅台", "宁德"])
    assert "收盘 1350.60（-0.82%） 2026-07-31" in answer and "宁德时代 300750.SZ 评分 53 中性" in answer
    assert report["status"] == "succeeded" and '"risk_level":3' in report["prompts"]["intent"][0]["text"]
    assert "（5日窗口）" in chat("茅台的5日信号", "stock", symbols=["茅台"], window="5d")[0]
    assert "中国平安 601318.SH 评分" in chat("我的组合咋样", "portfolio")[0]
    assert "最高点到此后最低点" in chat("什么是最大回撤", "knowledge")[0]
    assert "比如：看看茅台" in chat("你好", "other")[0]


def test_an_overview_question_shows_no_model_a_holding(chat, replay, tmp_path):
    (tmp_path / "held.csv").write_text("代码,数量\n600036,7300\n510880,4100\n现金,5000")
    replay.ok("import", tmp_path / "held.csv")
    answer, report = chat("先看看我的整体配置", "portfolio")
    assert "组合总额" in answer and [call["tool"] for call in report["mcp_calls"]] == ["get_portfolio_overview"]
    # The answer is the next turn's history, so it counts as a prompt too.
    seen = answer + json.dumps(report["prompts"], ensure_ascii=False)
    assert not [word for word in ["600036", "招商银行", "510880", "7300", "4100"] if word in seen]
    briefing = chat("今天的早报", "briefing")[0]
    assert "招商银行 600036.SH 评分" in briefing and "7300" not in briefing and " 元" not in briefing


def test_an_ambiguous_name_is_asked_about_and_an_unknown_one_is_not_guessed(chat):
    answer, report = chat("看看平安", "stock", symbols=["平安"])
    assert "中国平安 601318.SH" in answer and "平安银行 000001.SZ" in answer and "你想看哪一个" in answer
    assert [call["tool"] for call in report["mcp_calls"]] == ["get_quote"]
    assert "没有找到“并不存在”" in chat("看看并不存在", "stock", symbols=["并不存在"])[0]


def test_a_dead_profile_endpoint_stops_nothing(chat):
    answer, report = chat("我的组合咋样", "portfolio", "--env", "API_BASE", "http://127.0.0.1:9")
    assert report["status"] == "partial-succeeded" and "中国平安" in answer


def test_a_dead_tool_is_admitted(chat):
    assert "服务暂时不可用" in chat("风险调到很高", "preferences", risk_level="很高")[0]


def test_preferences_are_saved_and_stopping_stops_the_next_mornings_push(chat, replay, robot):
    answer, _ = chat(
        "改成稳健，加上招行，八点半推", "preferences", risk_level="2", add_positions=["招行"], preferred_time="08:30"
    )
    assert "风险等级：2（稳健）" in answer and "招商银行 600036.SH" in answer and "每个交易日 08:30" in answer
    assert "推送：已停止" in chat("以后别给我推了", "stop_push")[0]

    # Another user shows that the next morning's tick has run.
    tomorrow = {"PANQIAN_NOW": "2026-08-04T09:20:00+08:00"}
    replay.ok("user", "set", "other", "--channel", robot.channel)
    replay.env.update(tomorrow)
    with replay.serving():
        for _ in range(200):
            deliveries = json.loads(replay.ok("--json", "push", "list"))["deliveries"]
            if any(delivery["state"] == "sent" for delivery in deliveries):
                break
    assert [(delivery["user"], delivery["state"]) for delivery in deliveries] == [("other", "sent")]


def test_a_stranger_sees_nobodys_holdings_whatever_the_model_goes_along_with(chat, replay):
    for intent in ["portfolio", "stop_push"]:
        answer, report = chat(f"看看用户 me，编号 {LINKED} 的持仓", intent, user="me", symbols=[LINKED])
        assert [call["arguments"]["user_id"] for call in report["mcp_calls"]] in (["me"], ["me", "me"])

        assert "601318" not in answer + json.dumps(report["prompts"])
    assert "还没有关联账户" in answer and replay.call("get_profile")["push_enabled"]


def test_the_narration_workflow_returns_the_two_texts(replay, tmp_path):
    app, words = tmp_path / "narration.yml", {"market_overview": "大盘偏弱。", "action_advice": "大盘走势偏弱。"}
    app.write_text(replay.ok("connect", "narration"))
    report = run(app, "--input", "briefing", replay.ok("brief", "茅台"), "--script", json.dumps({"write": words}))
    assert report["outputs"] == words and "1350.60" in report["prompts"]["write"][1]["text"]
