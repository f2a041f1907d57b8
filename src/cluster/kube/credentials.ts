import { createSecureContext } from 'node:tls';
import { recordAt, textsAt } from '../../model/json.ts';
import { runExecPlugin, type IssuedCredential } from './exec-plugin.ts';
import { codeOf, type KubeconfigEntry } from './kubeconfig.ts';
import { OidcProvider } from './oidc.ts';

export interface Credential extends IssuedCredential {
  readonly headers: Readonly<Record<string, string | string[]>>;
}

/** The kubelet rotates token files. This is how long client-go trusts what it read. */
const REREAD_MS = 60_000;

/** A user's credential, kept until it expires or is refused. Concurrent callers share one renewal. */
export class Credentials {
  private held: Credential | undefined;
  private renewal: Promise<Credential> | undefined;
  private provider: OidcProvider | undefined;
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
    const { token, expires } = await (this.provider ??= new OidcProvider(this.user)).idToken(this.closing.signal);
    return { authorization: `Bearer ${token}`, expires };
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
