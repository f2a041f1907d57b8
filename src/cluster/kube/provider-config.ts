// The settings of a user's auth-provider, as the kubeconfig on disk has them.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { dump } from 'js-yaml';
import { listAt, recordAt, textAt, type JsonObject } from '../../model/json.ts';
import { attempt } from '../../model/problem.ts';
import { codeOf, readKubeconfig, type KubeconfigEntry } from './kubeconfig.ts';

const LOCK_ATTEMPTS = 20;
const LOCK_PAUSE_MS = 50;

/** Another program may have stored newer tokens. A kubeconfig that came through a pipe has none. */
export function storedProviderConfig(user: KubeconfigEntry): JsonObject {
  return attempt(() => configIn(readKubeconfig(user.file).root, user)) ?? {};
}

/** Stores tokens in the file that defines the user. Like kubectl, it writes in place, under `FILE.lock`. */
export async function storeTokens(user: KubeconfigEntry, tokens: Readonly<Record<string, string>>): Promise<void> {
  const lock = `${user.file}.lock`;
  await createLock(lock);
  try {
    let text = readFileSync(user.file, 'utf8');
    const { root } = readKubeconfig(user.file, text);
    const config = configIn(root, user);
    for (const [key, token] of Object.entries(tokens)) {
      const old = textAt(config, key);
      if (old) text = text.replace(old, () => token);
      config[key] = token;
    }
    // Replacing the old tokens keeps the comments and the layout, wherever it gives the right content.
    const replaced = attempt(() => readKubeconfig(user.file, text).root);
    writeFileSync(user.file, isDeepStrictEqual(replaced, root) ? text : dump(root, { lineWidth: -1 }));
  } finally {
    rmSync(lock, { force: true });
  }
}

async function createLock(path: string): Promise<void> {
  for (let attempts = 1; ; attempts++) {
    try {
      return writeFileSync(path, '', { flag: 'wx', mode: 0 });
    } catch (error) {
      if (codeOf(error) !== 'EEXIST' || attempts === LOCK_ATTEMPTS) throw error;
      await setTimeout(LOCK_PAUSE_MS);
    }
  }
}

function configIn(root: JsonObject, { name }: KubeconfigEntry): JsonObject {
  const item = listAt(root, 'users').find((each) => textAt(each, 'name') === name);
  return recordAt(item, 'user', 'auth-provider', 'config');
}
