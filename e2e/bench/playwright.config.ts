import { defineConfig } from "@playwright/test";
import tests from "../playwright.config";

export default defineConfig({ ...tests, testMatch: "*.bench.ts", outputDir: "../test-results", timeout: 900_000 });
