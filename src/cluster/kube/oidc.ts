import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { recordAt, textAt, valueAt, type Json, type JsonObject } from '../../model/json.ts';
import { InputError, messageOf } from '../../model/problem.ts';
import { ApiError } from '../port.ts';
import { dial, endpointOf } from './endpoint.ts';
import { Http1Agent, type HttpRequest } from './http.ts';
import { codeOf, KubeconfigEntry } from './kubeconfig.ts';
import { storedProviderConfig, storeTokens } from './provider-config.ts';
import { jsonIn } from './status.ts';

/** A token is renewed this long before it expires, since clocks differ. */
const MARGIN_MS = 10_000;
const LONGEST_REFRESH_MS = 30_000;
const MOST_REDIRECTS = 10;

interface IdToken {
  readonly token: string;
  readonly expires: number;
}

interface Answer {
  readonly status: number;
  readonly location?: string;
  readonly body: Json | undefined;
}

/** kubectl's `oidc` auth-provider. It renews the id-token, and stores the new tokens in the kubeconfig. */
export class OidcProvider {
  private config: JsonObject;

  constructor(private readonly user: KubeconfigEntry) {
    this.config = recordAt(user.fields, 'auth-provider', 'config');
  }

  async idToken(closing: AbortSignal): Promise<IdToken> {
    const stored = storedProviderConfig(this.user);
    if (idTokenIn(stored).expires > idTokenIn(this.config).expires) this.config = stored;
    if (idTokenIn(this.config).expires > Date.now()) return idTokenIn(this.config);
    const tokens = await this.refresh(AbortSignal.any([closing, AbortSignal.timeout(LONGEST_REFRESH_MS)]));
    this.config = { ...this.config, ...tokens };
    // The issuer may have retired the old refresh token, so failing now would only lose the new one sooner.
    await storeTokens(this.user, tokens).catch((error: unknown) => {
      const why = codeOf(error) === 'EEXIST' ? `${this.user.file}.lock exists` : codeOf(error);
      process.stderr.write(`warning: the renewed oidc tokens were not stored in ${this.user.file} (${why})\n`);
    });
    return idTokenIn(this.config);
  }

  private async refresh(signal: AbortSignal): Promise<Record<string, string>> {
    const [refreshToken, issuer, id, secret = ''] = [
      'refresh-token',
      'idp-issuer-url',
      'client-id',
      'client-secret',
    ].map((key) => textAt(this.config, key));
    if (!refreshToken) throw this.user.problem('the oidc id-token is missing or expired; log in again');
    if (!issuer || !id) throw this.user.problem('renewing the oidc id-token needs idp-issuer-url and client-id');
    const url = await this.tokenEndpoint(issuer, signal);
    const post = (fields: Record<string, string>, headers = {}): Promise<Answer> => {
      const body = new URLSearchParams({
        grant_type: 'refresh_token',
        refresh_token: refreshToken,
        ...fields,
      }).toString();
      const form = { 'content-type': 'application/x-www-form-urlencoded', 'content-length': body.length };
      return this.send(url, { method: 'POST', headers: { ...headers, ...form }, body, signal });
    };
    // Issuers take the client's login in a header or in the form, and kubectl tries them in this order.
    let answer = await post({}, { authorization: `Basic ${btoa([id, secret].map(encodeURIComponent).join(':'))}` });
    if (answer.status !== 200) {
      const second = await post({ client_id: id, ...(secret && { client_secret: secret }) });
      // 401 only says that the issuer does not take the login this way.
      if (second.status !== 401) answer = second;
    }
    if (answer.status !== 200) {
      // Only the standard code is repeated, since the description may quote a token.
      const code = /^(invalid|unauthorized|unsupported)_[a-z_]+$/.exec(textAt(answer.body, 'error') ?? '')?.[0];
      throw this.refusal(answer.status, `refused to renew the id-token (${code ?? answer.status}); log in again`);
    }
    const token = textAt(answer.body, 'id_token');
    if (!token) throw this.user.problem('the oidc issuer sent no id_token; log in again with the scope openid');
    return { 'id-token': token, 'refresh-token': textAt(answer.body, 'refresh_token') || refreshToken };
  }

  private async tokenEndpoint(issuer: string, signal: AbortSignal): Promise<URL> {
    let url = this.urlOf(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
    for (let redirects = 0; ; redirects++) {
      const { status, location, body } = await this.send(url, { method: 'GET', headers: {}, signal });
      const endpoint = textAt(body, 'token_endpoint');
      if (status === 200 && endpoint) return this.urlOf(endpoint);
      if (!location || redirects === MOST_REDIRECTS) throw this.refusal(status, `names no token_endpoint (${status})`);
      url = this.urlOf(location, url);
    }
  }

  private urlOf(address: string, base?: URL): URL {
    const url = URL.canParse(address, base?.href) && new URL(address, base);
    if (!url || !/^https?:$/.test(url.protocol))
      throw this.user.problem('an address of the oidc issuer is not an HTTP(S) URL');
    return url;
  }

  /** An issuer that is down is no reason to log in again, and the request may be retried. */
  private refusal(status: number, what: string): Error {
    if (status >= 500 || status === 429) return new ApiError(0, 'Unreachable', `The oidc issuer answered ${status}`);
    return this.user.problem(`the oidc issuer ${what}`);
  }

  /** The issuer is reached as a cluster is, by an authority of its own and the environment's proxy. */
  private async send(url: URL, request: Omit<HttpRequest, 'path'>): Promise<Answer> {
    const file = textAt(this.config, 'idp-certificate-authority');
    const issuer = new KubeconfigEntry(`The oidc issuer of "${this.user.name}"`, this.user.file, {
      server: url.origin,
      // kubectl looks for this one file from the working directory.
      'certificate-authority': file && resolve(file),
      'certificate-authority-data': this.config['idp-certificate-authority-data'],
    });
    const agent = new Http1Agent(url.host, async () => dial(endpointOf(issuer), {}, ['http/1.1'], request.signal));
    try {
      const { status, headers, body } = await agent.send({ ...request, path: url.pathname + url.search });
      return { status, location: headers.location, body: jsonIn(await text(body)) };
    } catch (error) {
      if (error instanceof ApiError || error instanceof InputError) throw error;
      throw new ApiError(
        0,
        'Unreachable',
        `No answer from the oidc issuer ${url.origin}: ${messageOf(error) || codeOf(error)}`,
      );
    } finally {
      agent.destroy();
    }
  }
}

function idTokenIn(config: JsonObject): IdToken {
  const token = textAt(config, 'id-token') ?? '';
  const claims = jsonIn(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
  return { token, expires: (Number(valueAt(claims, 'exp')) || 0) * 1000 - MARGIN_MS };
}
