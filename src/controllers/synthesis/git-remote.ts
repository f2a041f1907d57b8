import { writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import semver from 'semver';
import { bytesIn } from '../../engine/ledger/secret-store.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { commitOf, git } from '../../load/git/commands.ts';
import { ProgramSilent } from '../../load/programs/run-program.ts';
import type { GitRepository } from '../api/types.ts';

const COMMIT = /^[0-9a-f]{7,64}$/;
const NETWORK_URL = /^(https?|ssh|git):\/\/[^-/]|^[\w][\w.@-]*:(?![:/]{2}|:)/;
const LOCAL_URL = /^(file:\/\/|\/)/;
const LONGEST_SILENCE = 20_000;
const LARGEST_LISTING = 16 * 2 ** 20;
/** Git reports its progress only for a pack that it keeps, and a transfer without reports counts as hanging. */
const FETCH = ['-c', 'fetch.unpackLimit=1', 'fetch', '--progress', '--no-auto-gc'];

interface GitRemoteOptions {
  /** A temporary folder that only this remote uses. */
  readonly scratch: string;
  readonly secret: LiveObject | undefined;
  readonly allowsLocal: boolean;
  /** Where the Composition names the repository. */
  readonly field: string;
}

/** A tenant's repository, reached with the tenant's credentials and none of this process's. */
export class GitRemote {
  readonly #source: GitRepository;
  readonly #scratch: string;
  readonly #env: NodeJS.ProcessEnv;

  constructor(source: GitRepository, options: GitRemoteOptions) {
    const { url, ref } = source;
    if (LOCAL_URL.test(url) && !options.allowsLocal) {
      throw new Error(`${options.field}.url is on the controller's disk, which it reads only with --allow-local-git`);
    }
    if (!LOCAL_URL.test(url) && !NETWORK_URL.test(url)) {
      throw new Error(`${options.field}.url must be an https, http, ssh or git URL`);
    }
    if (/^[-+]|:/.test(ref)) throw new Error(`${options.field}.ref is not a branch, a tag, a range or a commit`);
    this.#source = source;
    this.#scratch = options.scratch;
    this.#env = environmentOf(options);
  }

  /** Resolves the ref to its full name and its commit. A ref that is a commit has no name. */
  async locate(): Promise<{ name?: string; commit: string }> {
    const { url, ref } = this.#source;
    if (COMMIT.test(ref) && ref.length >= 40) return { commit: ref };
    const isRange = /[*^~<>=\s]|\.x\b/.test(ref);
    const patterns = isRange ? ['refs/tags/*'] : [ref, `${ref}^{}`];
    const listing = await this.#run(join(this.#scratch, 'none'), 'ls-remote', '--', url, ...patterns);
    const commits = new Map([...listing.matchAll(/^(\w+)\t(.+)$/gm)].map(([, commit, name]) => [name!, commit!]));
    const tags = [...commits.keys()].map((name) => name.replace('refs/tags/', ''));
    const names = isRange
      ? [`refs/tags/${semver.maxSatisfying(tags, ref)}`]
      : ['', 'refs/tags/', 'refs/heads/'].map((prefix) => prefix + ref);
    const name = names.find((each) => commits.has(each));
    if (name) return { name, commit: commits.get(`${name}^{}`) ?? commits.get(name)! };
    if (COMMIT.test(ref)) return { commit: ref };
    throw new Error(`the repository has no ${isRange ? 'tag in the range' : 'branch or tag'} ${ref}`);
  }

  /** Fetches the ref into the folder's `.git`, as its HEAD, and gives the commit. It writes out no files. */
  async fetch(folder: string): Promise<string> {
    const { url } = this.#source;
    const store = join(folder, '.git');
    const { name, commit: wanted } = await this.locate();
    await this.#run(store, 'init', '--quiet', '--bare', '--template=');
    await this.#run(store, ...FETCH, '--depth=1', '--', url, name ?? wanted).catch((error) => {
      // No server serves a commit by a short hash, and some refuse a full hash too.
      if (name || error instanceof ProgramSilent) throw error;
      return this.#run(store, ...FETCH, '--tags', '--', url, '+refs/heads/*:refs/remotes/origin/*');
    });
    const commit = await commitOf(store, name ? 'FETCH_HEAD' : wanted);
    if (!commit) throw new Error(`the repository has no commit ${wanted}`);
    // Applications that name this repository and this ref are then read from these files.
    await this.#run(store, 'config', '--', 'remote.origin.url', url);
    for (const each of new Set(['HEAD', name ?? 'HEAD']))
      await this.#run(store, 'update-ref', '--no-deref', each, commit);
    return name ? commit : wanted;
  }

  async #run(store: string, ...args: string[]): Promise<string> {
    const limits = { longestSilence: LONGEST_SILENCE, largestOutput: LARGEST_LISTING };
    return (await git(store, args, { cwd: this.#scratch, env: this.#env, ...limits })).toString();
  }
}

/** The environment for git. The Secret's keys are Flux's and Argo CD's. No credential goes on a command line. */
function environmentOf({ scratch, secret, allowsLocal }: GitRemoteOptions): NodeJS.ProcessEnv {
  const valueOf = (...keys: string[]): string | undefined =>
    keys.map((key) => bytesIn(secret, key)?.toString()).find(Boolean);
  const fileOf = (name: string, content = ''): string => {
    // ssh refuses a key that lacks its last line break.
    writeFileSync(join(scratch, name), `${content.replaceAll('\r', '').trim()}\n`, { mode: 0o600 });
    return join(scratch, name);
  };
  const [password, token, authority] = [valueOf('password'), valueOf('bearerToken'), valueOf('ca.crt')];
  const key = valueOf('identity', 'sshPrivateKey', 'ssh-privatekey');
  if (secret && !password && !token && !key && !authority) {
    throw new Error(`Secret ${secret.metadata.name} has none of password, bearerToken, identity and ca.crt`);
  }
  const login = Buffer.from(`${valueOf('username')?.trim() ?? 'git'}:${password?.trim()}`).toString('base64');
  const authorization = token ? `Bearer ${token.replace(/\s/g, '')}` : password && `Basic ${login}`;
  const settings = Object.entries({
    'http.lowSpeedLimit': '1',
    'http.lowSpeedTime': '30',
    ...(authorization && { 'http.extraHeader': `Authorization: ${authorization}` }),
  });
  const ssh = Object.entries({
    ...{ BatchMode: 'yes', IdentitiesOnly: 'yes', IdentityAgent: 'none', StrictHostKeyChecking: 'yes' },
    ...{ ConnectTimeout: '20', ServerAliveInterval: '10' },
    IdentityFile: key ? fileOf('identity', key) : 'none',
    UserKnownHostsFile: fileOf('known_hosts', valueOf('known_hosts')),
  }).map(([option, value]) => `-o '${option}=${value}'`);
  return {
    HOME: scratch,
    GIT_CONFIG_GLOBAL: devNull,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_TERMINAL_PROMPT: '0',
    GIT_ASKPASS: '',
    GIT_ALLOW_PROTOCOL: `https:http:ssh:git${allowsLocal ? ':file' : ''}`,
    GIT_SSH_COMMAND: ['ssh -F none', ...ssh].join(' '),
    ...(authority && { GIT_SSL_CAINFO: fileOf('ca.crt', authority) }),
    GIT_CONFIG_COUNT: String(settings.length),
    ...Object.fromEntries(
      settings.flatMap(([name, value], index) => [
        [`GIT_CONFIG_KEY_${index}`, name],
        [`GIT_CONFIG_VALUE_${index}`, value],
      ]),
    ),
  };
}
