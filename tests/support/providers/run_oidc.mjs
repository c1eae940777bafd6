// oidc-provider on a free loopback port. Arguments: its install directory and the redirect URI.
// Every username signs in. ID.TYPE has the claims `number` = ID and `type` = TYPE.
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";

const [installDirectory, redirectUri] = process.argv.slice(2);
const { default: Provider } = createRequire(`${installDirectory}/`)("oidc-provider");

// The stock pages load a font from a CDN.
const LOGIN_PAGE = `<link rel="icon" href="data:,"><form method="post">
<input name="username"><input name="password"><button>Log in</button></form>`;

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

const provider = new Provider(issuer, {
  clients: [{ client_id: "xuejian", client_secret: "made-up+secret", redirect_uris: [redirectUri] }],
  claims: { openid: ["sub"], profile: ["number", "type"] },
  features: { devInteractions: { enabled: false } },
  pkce: { required: () => true },
  findAccount(_context, accountId) {
    const [number, type] = accountId.split(".");
    return { accountId, claims: () => ({ sub: accountId, number, type }) };
  },
  async loadExistingGrant({ oidc }) {
    const grant = new provider.Grant({ clientId: "xuejian", accountId: oidc.session.accountId });
    grant.addOIDCScope("openid profile");
    await grant.save();
    return grant;
  },
  renderError(context, details) {
    context.body = details;
  },
});

const handleProtocolRequest = provider.callback();
server.on("request", async (request, response) => {
  if (!request.url.startsWith("/interaction/")) {
    handleProtocolRequest(request, response);
  } else if (request.method === "GET") {
    response.writeHead(200, { "Content-Type": "text/html; charset=utf-8" }).end(LOGIN_PAGE);
  } else {
    const accountId = new URLSearchParams(await text(request)).get("username");
    await provider.interactionFinished(request, response, { login: { accountId } });
  }
});
console.log(issuer);
