import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { expect } from "@playwright/test";

const ROOT = `${import.meta.dirname}/../..`;

export const bindir = (flavour: string): string => execFileSync(`${ROOT}/patches/bindir`, [flavour]).toString().trim();

export const describeBinaries = (flavour: string): string =>
  execFileSync(`${ROOT}/backend/src/pgvac/cli/pgvac-describe-binaries`, [bindir(flavour)]).toString();

/** The superuser's way into the server of the demo that Playwright started. */
export function demoDsn(): string {
  expect(process.env.DEMO_DSN).toContain("host=");
  return `${process.env.DEMO_DSN} dbname=postgres`;
}

let psql: string | undefined;

export function demoSql(statement: string): string {
  psql ??= `${bindir("patched")}/psql`;
  return execFileSync(psql, ["-XqAt", demoDsn(), "-c", statement]).toString().trim();
}

/** Runs the statements as the demo's action role, so that it owns what they create. */
export function createAsOwner(statements: string): void {
  const owner = demoSql("SELECT datdba::regrole FROM pg_database WHERE datname = 'shop'");
  demoSql(`GRANT CREATE ON DATABASE postgres TO ${owner}; SET ROLE ${owner}; ${statements}`);
}

export class Program {
  private output = "";
  private readonly child;

  constructor(name: string, args: string[]) {
    this.child = spawn(`${ROOT}/backend/.venv/bin/${name}`, args, {
      cwd: `${ROOT}/backend`,
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.child.stdout.on("data", (chunk) => {
      this.output += chunk;
    });
  }

  async printed(pattern: RegExp): Promise<string> {
    await expect.poll(() => this.output, { timeout: 120_000 }).toMatch(pattern);
    return this.output.match(pattern)?.[1] ?? "";
  }

  async stop(): Promise<void> {
    if (this.child.exitCode === null && this.child.kill("SIGINT")) await once(this.child, "exit");
  }
}

export class Pgvac extends Program {
  constructor(...args: string[]) {
    super("pgvac", args);
  }
}
