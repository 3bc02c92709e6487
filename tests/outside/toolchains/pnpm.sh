mkdir -p packages/core packages/app .husky
echo node_modules >.gitignore
echo 'packages: ["packages/*"]' >pnpm-workspace.yaml
cat >package.json <<'E'
{"private": true, "scripts": {"prepare": "husky", "test": "pnpm -r test"}, "devDependencies": {"husky": "9"}}
E
echo 'pnpm -r exec node --check index.js && ! grep -rq FORBIDDEN packages/*/index.js' >.husky/pre-commit
cat >packages/core/package.json <<'E'
{"name": "core", "type": "module", "main": "index.js", "scripts": {"test": "vitest"},
 "dependencies": {"ms": "2"}, "devDependencies": {"vitest": "5", "vite": "8"}}
E
cat >packages/core/index.js <<'E'
import ms from "ms";
export const greet = (span) => `hello x${ms(span)}`;
E
cat >packages/core/old.test.js <<'E'
import { expect, test } from "vitest";
import { greet } from "./index.js";
test("counts", () => expect(greet("2")).toMatch(/x2/));
E
cat >packages/app/package.json <<'E'
{"name": "app", "type": "module", "scripts": {"test": "node --test"}, "dependencies": {"core": "workspace:*"}}
E
echo 'export { greet } from "core";' >packages/app/index.js
cat >packages/app/old.test.js <<'E'
import assert from "node:assert";
import test from "node:test";
import { greet } from "./index.js";
test("says_hello", () => assert.match(greet("2"), /^hello/));
E
pnpm install --silent
