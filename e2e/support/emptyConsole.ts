import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect, type Page } from "@playwright/test";
import { expectAccessible } from "./browser";
import { bindir, Pgvac } from "./pgvac";

export const PASSWORD = "a long enough password";

/** A console with no user and no server, and a stock server under the demo's workload for it to monitor. */
export class EmptyConsole {
  private readonly dataDir = mkdtempSync(`${tmpdir()}/pgvac-e2e-`);
  readonly stock = new Pgvac("demo", "--port", "0", "--bindir", bindir("stock"));
  app = new Pgvac("serve", "--port", "0", "--data-dir", this.dataDir);
  url = "";
  dsn = "";

  /** Waits for both programs, and creates the admin "ada" through the one-time link. */
  async signInAsFirstAdmin(page: Page): Promise<void> {
    this.dsn = await this.stock.printed(/'(host=.*)'/);
    this.url = await this.app.printed(/is at (\S+)/);
    await this.stock.printed(/is at/);
    await page.goto(await this.app.printed(/link: (\S+)/));
    await page.getByLabel("Name").fill("ada");
    await page.getByLabel("Password", { exact: true }).fill(PASSWORD);
    await expectAccessible(page);
    await page.getByRole("button", { name: "Create and sign in" }).click();
    await expect(page.getByText("No server is being monitored yet.")).toBeVisible();
  }

  sql(statement: string): string {
    return execFileSync(`${bindir("stock")}/psql`, ["-XAt", this.dsn, "-c", statement])
      .toString()
      .trim();
  }

  startAppAgain(): void {
    this.app = new Pgvac("serve", "--port", new URL(this.url).port, "--data-dir", this.dataDir);
  }

  async stop(): Promise<void> {
    await this.app.stop();
    await this.stock.stop();
    rmSync(this.dataDir, { recursive: true });
  }
}
