echo node_modules >.gitignore
echo '{"name": "greet", "type": "module", "scripts": {"test": "vitest"}}' >package.json
cat >greet.js <<'E'
import ms from "ms";
export const greet = (span) => `hello x${ms(span)}`;
E
cat >old.test.js <<'E'
import { expect, test } from "vitest";
import { greet } from "./greet.js";
test("says_hello", () => expect(greet("2")).toMatch(/^hello/));
E
npm install --package-lock-only --silent ms@2 vitest@5 vite@8
