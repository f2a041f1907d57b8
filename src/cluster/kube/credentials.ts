import { execFile } from 'node:child_process';
import { basename } from 'node:path';
import { createSecureContext } from 'node:tls';
import { promisify } from 'node:util';
import { listAt, recordAt, textAt, textsAt, toJsonText, valueAt, type JsonObject } from '../../model/json.ts';
import { codeOf, type KubeconfigEntry } from './kubeconfig.ts';
import { jsonIn } from './status.ts';

export interface Credential extends IssuedCredential {
  readonly headers: Readonly<Record<string, string | string[]>>;
}

/** The kubelet rotates token files. This is how long client-go trusts what it read. */
const REREAD_MS = 60_000;

/** A user's credential, kept until it expires or is refused. Concurrent callers share one renewal. */
export class Credentials {
  private held: Credential | undefined;
  private renewal: Promise<Credential> | undefined;
  private provider: Record<string, unknown> | undefined;
  private readonly closing = new AbortController();

  constructor(
    private readonly user: KubeconfigEntry,
    private readonly cluster: KubeconfigEntry,
  ) {}

  async current(): Promise<Credential> {
    if (this.held && this.held.expires > Date.now()) return this.held;
    return (this.renewal ??= this.obtain()
      .then((credential) => (this.held = credential))
      .finally(() => (this.renewal = undefined)));
  }

  /** After a 401: another credential to try, if there is one. */
  async replace(refused: Credential): Promise<Credential | undefined> {
    if (this.held === refused) this.held = undefined;
    const next = await this.current();
    return next.authorization === refused.authorization && next.cert === refused.cert ? undefined : next;
  }

  close(): void {
    this.closing.abort();
  }

  private async obtain(): Promise<Credential> {
    const { user } = this;
    const grant = {
      cert: user.content('client-certificate'),
      key: user.content('client-key'),
      ...(await this.grant()),
    };
    const { authorization, cert, key } = grant;
    if (!cert !== !key) throw user.problem('a client certificate and its key must be given together');
    try {
      if (cert) createSecureContext({ cert, key });
    } catch (error) {
      throw user.problem(`the client certificate or its key is not usable (${codeOf(error)})`);
    }
    if (/[^ -~]/.test(authorization ?? '')) throw user.problem('the token has characters that HTTP cannot carry');
    return { ...grant, headers: { ...impersonation(user), ...(authorization && { authorization }) } };
  }

  private async grant(): Promise<IssuedCredential> {
    const { user } = this;
    const stored = user.content('tokenFile')?.trim();
    if (stored === '') throw user.problem('the file named by tokenFile is empty');
    if (stored) return { authorization: `Bearer ${stored}`, expires: Date.now() + REREAD_MS };
    const token = user.text('token')?.trim();
    if (token) return { authorization: `Bearer ${token}`, expires: Infinity };
    if (user.text('username')) {
      const login = Buffer.from(`${user.text('username')}:${user.text('password') ?? ''}`);
      return { authorization: `Basic ${login.toString('base64')}`, expires: Infinity };
    }
    if (user.fields.exec) return runExecPlugin(user, this.cluster, this.closing.signal);
    if (user.fields['auth-provider']) return this.fromProvider();
    return { expires: Infinity };
  }

  private async fromProvider(): Promise<IssuedCredential> {
    const name = this.user.text('auth-provider', 'name');
    // kubectl dropped the others in 1.26.
    if (name !== 'oidc') throw this.user.problem(`the auth-provider "${name}" is not supported; use an exec plugin`);
    // The package's index loads the whole generated API, which takes over a second.
    const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
    // The library writes refreshed tokens into this.
    const config = (this.provider ??= { ...recordAt(this.user.fields, 'auth-provider', 'config') });
    const headers: { Authorization?: string } = {};
    await new OpenIDConnectAuth()
      .applyAuthentication({ name: 'user', authProvider: { name, config } }, { headers })
      // Reported below, without the library's message, which may quote a token.
      .catch(() => undefined);
    if (!headers.Authorization) throw this.user.problem('the oidc id-token is missing or expired; log in again');
    return { authorization: headers.Authorization, expires: Date.now() + REREAD_MS };
  }
}

function impersonation(user: KubeconfigEntry): Record<string, string | string[]> {
  const headers: Record<string, string | string[]> = {};
  const add = (name: string, values: (string | undefined)[]): void => {
    // Node writes headers as Latin-1, and the server reads them as UTF-8.
    const given = values.flatMap((value) => (value ? [Buffer.from(value).toString('latin1')] : []));
    if (given.length > 0) headers[`impersonate-${name}`] = given;
  };
  add('user', [user.text('as')]);
  add('uid', [user.text('as-uid')]);
  add('group', textsAt(user.fields, 'as-groups'));
  const extra = recordAt(user.fields, 'as-user-extra');
  for (const key of Object.keys(extra)) add(`extra-${encodeURIComponent(key)}`, textsAt(extra, key));
  return headers;
}

export interface ClientCertificate {
  readonly cert?: string;
  readonly key?: string;
}

interface IssuedCredential extends ClientCertificate {
  readonly authorization?: string;
  readonly expires: number;
}

async function runExecPlugin(
  user: KubeconfigEntry,
  cluster: KubeconfigEntry,
  signal: AbortSignal,
): Promise<IssuedCredential> {
  const command = user.text('exec', 'command');
  if (!command) throw user.problem('exec.command is missing');
  const env: NodeJS.ProcessEnv = { ...process.env };
  for (const each of listAt(user.fields, 'exec', 'env')) env[textAt(each, 'name') ?? ''] = textAt(each, 'value');
  env.KUBERNETES_EXEC_INFO = execInfo(user, cluster);
  const program = basename(command) === command ? command : user.locate(command);
  const args = listAt(user.fields, 'exec', 'args').map(String);
  const running = promisify(execFile)(program, args, { env, signal });
  running.child.stdin?.end();
  // Plugins print login links and their reasons for failing here.
  running.child.stderr?.on('data', (text: string) => process.stderr.write(text));
  const { stdout } = await running.catch((error: unknown) => {
    // The error quotes the plugin's output, so it is not passed on.
    const hint = user.text('exec', 'installHint');
    const fault = codeOf(error) === 'ENOENT' ? `was not found${hint ? `. ${hint}` : ''}` : 'failed';
    throw user.problem(`the credential plugin ${command} ${fault}`);
  });
  const status = recordAt(jsonIn(stdout), 'status');
  const token = textAt(status, 'token');
  const cert = textAt(status, 'clientCertificateData');
  if (!token && !cert) throw user.problem(`the credential plugin ${command} printed no ExecCredential`);
  return {
    authorization: token && `Bearer ${token}`,
    ...(cert && { cert, key: textAt(status, 'clientKeyData') }),
    expires: Date.parse(textAt(status, 'expirationTimestamp') ?? '') || Infinity,
  };
}

function execInfo(user: KubeconfigEntry, cluster: KubeconfigEntry): string {
  const spec: JsonObject = { interactive: false };
  if (valueAt(user.fields, 'exec', 'provideClusterInfo') === true) {
    const ca = cluster.content('certificate-authority');
    const extension = listAt(cluster.fields, 'extensions').find(
      (each) => textAt(each, 'name') === 'client.authentication.k8s.io/exec',
    );
    spec.cluster = {
      server: cluster.text('server'),
      'tls-server-name': cluster.text('tls-server-name'),
      'insecure-skip-tls-verify': cluster.fields['insecure-skip-tls-verify'],
      'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
      'proxy-url': cluster.text('proxy-url'),
      config: valueAt(extension, 'extension'),
    };
  }
  return toJsonText({ apiVersion: user.text('exec', 'apiVersion'), kind: 'ExecCredential', spec });
}
