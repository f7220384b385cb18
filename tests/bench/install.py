"""A local install of a given size, on a generated market folder."""

import contextlib
import os
import random
import subprocess
from datetime import date, timedelta

NOW = "2026-07-31T10:00:00+08:00"


class Install:
    def __init__(self, binary, scratch, symbols, years, is_replay=True):
        self.binary, self.scratch = binary.resolve(), scratch
        self.symbols = [f"{600519 + number}.SH" for number in range(symbols)]
        last = date.fromisoformat(NOW[:10]) if is_replay else date.today()
        days = (last - timedelta(back) for back in reversed(range(years * 365)))
        self.days = [str(day) for day in days if day.weekday() < 5]
        self.env = {
            "PATH": os.environ["PATH"],
            "PANQIAN_HOME": str(scratch / "home"),
            "PANQIAN_MARKET": str(scratch / "market"),
            "PANQIAN_PROVIDER_URL": "http://127.0.0.1:9",
            "PANQIAN_PASSPHRASE": "a passphrase",
        } | ({"PANQIAN_NOW": NOW} if is_replay else {})
        self.write_market(scratch / "market")
        self.run("user", "set", "me", "--positions", ",".join(self.symbols[:5]))
        self.token = self.run("token", "create", "bench", "--scope", "read,prefs,compute,paper", "--rate", "9999999")

    def write_market(self, folder):
        folder.mkdir()
        draw = random.Random(1)
        for symbol in [*self.symbols, "000300.SH"]:
            close, lines = 20.0, ["date,open,high,low,close,volume"]
            for day in self.days:
                first, close = close, round(close * (1 + draw.uniform(-0.02, 0.02) + (20 - close) / 2000), 2)
                lines.append(f"{day},{first},{max(first, close)},{min(first, close)},{close},9000000")
            (folder / f"{symbol}.csv").write_text("\n".join(lines))
        names = "".join(f"\n{symbol},示例股票{number}" for number, symbol in enumerate(self.symbols))
        (folder / "symbols.csv").write_text("symbol,name" + names)

    def trades(self, count, positions):
        """A broker's statement in GBK, with a deposit each month."""
        draw, days = random.Random(count), self.days[-1200:-1]
        lines, held = ["成交日期\t证券代码\t证券名称\t操作\t成交数量\t成交均价\t发生金额\t佣金\t合同编号"], {}
        for number in range(count):
            day, code = days[number * len(days) // count], number % positions
            if number % max(count // 50, 1) == 0:
                lines.append(f"{day}\t\t\t银行转证券\t0\t0\t{count * 1000}.00\t0\t")
            side = -1 if held.get(code, 0) > 1 and draw.random() < 0.45 else 1
            held[code], price = held.get(code, 0) + side, round(draw.uniform(15, 25), 2)
            digits = f"{600519 + code}" if code < 1000 else f"{code - 999:06}" if code < 3000 else f"{297001 + code}"
            word, cash = "证券买入" if side > 0 else "证券卖出", -side * price * 100 - 5
            lines.append(f"{day}\t{digits}\t示例股票{code}\t{word}\t100\t{price}\t{cash:.2f}\t5.00\t{number}")
        path = self.scratch / f"trades-{count}.xls"
        path.write_bytes("\r\n".join(lines).encode("gbk"))
        return str(path)

    def run(self, *arguments, **env):
        ran = subprocess.run([self.binary, *arguments], env=self.env | env, capture_output=True, text=True)
        assert ran.returncode == 0, (arguments, ran.stdout[-500:], ran.stderr)
        return ran.stdout.strip()

    @contextlib.contextmanager
    def serving(self):
        """Yields the MCP URL."""
        command = [self.binary, "serve", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, env=self.env, stderr=subprocess.PIPE, text=True) as server:
            try:
                yield next(line.split()[-1] for line in server.stderr if line.startswith("MCP is at"))
            finally:
                server.kill()
