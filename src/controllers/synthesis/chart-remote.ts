import { mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bytesIn } from '../../engine/ledger/secret-store.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { LARGEST_FILE } from '../../load/files/files.ts';
import { programPath, runProgram } from '../../load/programs/run-program.ts';
import { fromJsonText, recordAt, textAt, toJsonText } from '../../model/json.ts';
import { attempt } from '../../model/problem.ts';
import type { ChartSource } from '../api/types.ts';
import { withinLimits } from './render-process.ts';

/** Helm reports no progress, so this bounds each of its commands. */
const LONGEST_SILENCE = 60_000;
const LARGEST_DESCRIPTION = 2 ** 20;
/** The name under which Helm knows the repository, which its errors repeat. */
const ALIAS = 'repository';
const TLS_FILES = { 'ca-file': 'ca.crt', 'cert-file': 'tls.crt', 'key-file': 'tls.key' };

/** A tenant's chart repository, reached with the tenant's credentials and none of this process's. */
export class ChartRemote {
  readonly #source: ChartSource;
  readonly #home: string;
  readonly #secret: LiveObject | undefined;

  /** `scratch` is a temporary folder, in which the credentials are written. No password goes on a command line. */
  constructor(source: ChartSource, scratch: string, secret: LiveObject | undefined) {
    this.#source = source;
    this.#home = join(scratch, 'helm');
    this.#secret = secret;
    const keys = ['password', '.dockerconfigjson', ...Object.values(TLS_FILES)];
    if (secret && !keys.some((key) => this.#valueOf(key))) {
      throw new Error(`Secret ${secret.metadata.name} has none of password, .dockerconfigjson, ca.crt and tls.crt`);
    }
  }

  /** Pulls the chart's archive to this path, and gives its version. It is not unpacked in this process. */
  async fetch(archive: string): Promise<string> {
    const { repository, name, version, plainHTTP } = this.#source;
    const pulled = join(this.#home, 'pulled');
    mkdirSync(pulled, { recursive: true });
    const isDigest = version?.startsWith('sha256:');
    const isOci = repository.startsWith('oci://');
    const flags = Object.entries(TLS_FILES).flatMap(([flag, key]) => {
      const content = this.#valueOf(key);
      return content ? `--${flag}=${this.#write(key, `${content}\n`)}` : [];
    });
    if (isOci) this.#storeRegistryLogin();
    else await this.#addRepository(flags);
    if (plainHTTP) flags.push('--plain-http');
    if (version && !isDigest) flags.push(`--version=${version}`);
    const chart = `${isOci ? repository.replace(/\/+$/, '') : ALIAS}/${name}${isDigest ? `@${version}` : ''}`;
    await this.#helm(['pull', `--destination=${pulled}`, ...flags, '--', chart]);
    const file = join(pulled, readdirSync(pulled)[0]!);
    const found = /^version: ["']?([\w.+-]{1,128})/m.exec(await this.#helm(['show', 'chart', file]))?.[1];
    if (!found) throw new Error('the archive holds no chart');
    renameSync(file, archive);
    return found;
  }

  /** Helm sends the login only to the repository's own host, wherever its index says that the chart is. */
  async #addRepository(flags: readonly string[]): Promise<void> {
    const { username, password } = this.#login();
    const login = username ? [`--username=${username}`, '--password-stdin'] : [];
    await this.#helm(['repo', 'add', ...flags, ...login, '--', ALIAS, this.#source.repository], password);
  }

  #storeRegistryLogin(): void {
    const { repository } = this.#source;
    const docker = this.#valueOf('.dockerconfigjson');
    const config = docker && attempt(() => fromJsonText(docker));
    if (docker && !config) throw new Error(`.dockerconfigjson of Secret ${this.#secret!.metadata.name} is not JSON`);
    const host = repository.split('/')[2]!;
    const hostOf = (address: string): string | undefined =>
      address
        .replace(/^https?:\/\//, '')
        .split('/')[0]
        ?.replace(/^(index|registry-1)\.(?=docker\.io$)/, '');
    const stored = Object.entries(recordAt(config, 'auths')).find(([address]) => hostOf(address) === hostOf(host))?.[1];
    const { username = textAt(stored, 'username'), password = textAt(stored, 'password') } = this.#login();
    const auth = password ? Buffer.from(`${username ?? ''}:${password}`).toString('base64') : textAt(stored, 'auth');
    // Only the login is copied, since a Docker config can name programs. With no entry, Helm would ask the machine's.
    const address = hostOf(host) === 'docker.io' ? 'https://index.docker.io/v1/' : host;
    this.#write('config.json', toJsonText({ auths: { [address]: { auth } } }));
  }

  #login(): { username?: string; password?: string } {
    return { username: this.#valueOf('username'), password: this.#valueOf('password') };
  }

  #valueOf(key: string): string | undefined {
    return bytesIn(this.#secret, key)?.toString().trim() || undefined;
  }

  #write(name: string, content: string): string {
    writeFileSync(join(this.#home, name), content, { mode: 0o600 });
    return join(this.#home, name);
  }

  async #helm(args: readonly string[], input?: string): Promise<string> {
    const home = this.#home;
    const inherited = Object.keys(process.env).filter((name) => /^(HELM|XDG|DOCKER)_/.test(name));
    const env = {
      ...Object.fromEntries(inherited.map((name) => [name, undefined])),
      ...{ HOME: home, TMPDIR: home, DOCKER_CONFIG: home, HELM_CONFIG_HOME: home, HELM_NO_PLUGINS: '1' },
      HELM_REGISTRY_CONFIG: join(home, 'config.json'),
    };
    const limits = { longestSilence: LONGEST_SILENCE, largestOutput: LARGEST_DESCRIPTION };
    const command = withinLimits([programPath('helm'), ...args], LARGEST_FILE);
    const output = await runProgram('/bin/sh', command, { name: 'helm', cwd: home, env, input, ...limits });
    return output.toString();
  }
}
