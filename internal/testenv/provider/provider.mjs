// Runs oidc-provider on loopback, and prints its issuer. Its arguments are the folder where that is installed, and the client's return address.
// Whoever signs in says who they are, and what is to be claimed of them.
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { text } from 'node:stream/consumers';

const [installed, returnAddress] = process.argv.slice(2);
const { default: Provider } = await import(createRequire(`${installed}/`).resolve('oidc-provider'));
const server = createServer().listen(0, '127.0.0.1');
await once(server, 'listening');
const issuer = `http://localhost:${server.address().port}`; // To a browser that is another site than 127.0.0.1.

const accounts = new Map();
const provider = new Provider(issuer, {
  clients: [{ client_id: 'eider', client_secret: 'client-secret', redirect_uris: [returnAddress], grant_types: ['authorization_code', 'client_credentials'] }],
  jwks: { keys: [generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })] },
  claims: { email: ['email', 'email_verified'], profile: ['preferred_username'], groups: ['groups'] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts.get(sub) }) }),
  extraTokenClaims: (_, token) => accounts.get(token.accountId),
  ttl: { AccessToken: (_, token) => accounts.get(token.accountId).seconds ?? 600 },
  features: {
    devInteractions: { enabled: false }, // Their page loads a font from elsewhere.
    clientCredentials: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: (_, audience) => ({ audience, scope: 'sql', accessTokenFormat: 'jwt' }),
    },
  },
});

async function interact(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === 'GET') {
    response.setHeader('Content-Type', 'text/html');
    return response.end('<link rel="icon" href="data:,"><form method="post"><input name="subject"><input name="claims"><button>Continue</button></form>');
  }
  const form = new URLSearchParams(await text(request));
  const accountId = form.get('subject');
  if (!accountId) {
    return provider.interactionFinished(request, response, { error: 'access_denied', error_description: 'nobody signed in' });
  }
  accounts.set(accountId, JSON.parse(form.get('claims') || '{}'));
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  if (params.resource) grant.addResourceScope(params.resource, 'sql');
  return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const answer = provider.callback();
server.on('request', (request, response) => (request.url.startsWith('/interaction/') ? interact : answer)(request, response));
process.stdin.resume().on('end', () => process.exit());
console.log(`issuer ${issuer}`);
