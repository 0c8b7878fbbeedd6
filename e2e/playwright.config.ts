import { execSync } from "node:child_process";
import { defineConfig } from "@playwright/test";

const running = process.env.PGVAC_E2E_URL;
const chromium =
  process.env.PGVAC_CHROMIUM ?? execSync("command -v chromium || command -v chromium-browser").toString().trim();

export default defineConfig({
  testMatch: "*.spec.ts",
  workers: 1,
  timeout: 240_000,
  expect: { timeout: 45_000 },
  forbidOnly: true,
  reporter: "list",
  use: {
    // Otherwise the demo below is started, and says where it is.
    baseURL: running ?? process.env.DEMO_URL,
    viewport: { width: 1440, height: 900 },
    actionTimeout: 45_000,
    screenshot: "only-on-failure",
    launchOptions: { executablePath: chromium, args: ["--disable-quic"] },
  },
  webServer: running
    ? undefined
    : {
        command: "make demo",
        cwd: `${import.meta.dirname}/..`,
        env: { PGVAC_PORT: "0" },
        wait: { stdout: /'(?<demo_dsn>host=[^']*)'[\s\S]*The demo is at (?<demo_url>\S+) / },
        timeout: 600_000,
        gracefulShutdown: { signal: "SIGINT", timeout: 30_000 },
      },
});
