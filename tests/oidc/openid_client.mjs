// Signs a person in with openid-client, in each way that an app can identify itself, and prints what it saw as JSON.
import * as oidc from "openid-client";

const { issuer, cookie, callback, signedOut, confidential, open } = JSON.parse(process.argv[2]);
const browse = async (url) => new URL((await fetch(url, { headers: { cookie }, redirect: "manual" })).headers.get("location"));
const refusal = (promise) => promise.then(() => "accepted", (error) => error.error ?? error.status ?? String(error));

function configure({ id, secret }, authentication) {
  // Plain HTTP is for loopback. The other has it verify the ID token's signature, which it skips by default.
  const execute = [oidc.allowInsecureRequests, oidc.enableNonRepudiationChecks];
  return oidc.discovery(new URL(issuer), id, secret ?? undefined, authentication, { execute });
}

async function authorize(config, parameters) {
  const checks = { pkceCodeVerifier: oidc.randomPKCECodeVerifier(), expectedState: oidc.randomState(), expectedNonce: oidc.randomNonce(), maxAge: 3600 };
  const url = oidc.buildAuthorizationUrl(config, {
    redirect_uri: callback,
    scope: "openid email profile",
    code_challenge: await oidc.calculatePKCECodeChallenge(checks.pkceCodeVerifier),
    code_challenge_method: "S256",
    state: checks.expectedState,
    nonce: checks.expectedNonce,
    ...parameters,
  });
  const answer = await browse(url);
  return (using = config, changes = {}) => oidc.authorizationCodeGrant(using, answer, { ...checks, ...changes });
}

async function journey(config, anotherApp) {
  const exchange = await authorize(config, { tenant: "acme" });
  const refusals = {
    noVerifier: await refusal(exchange(config, { pkceCodeVerifier: undefined })),
    anotherAppsCode: await refusal(exchange(anotherApp)),
    notAMember: await refusal((await authorize(config, { tenant: "missing", prompt: "none" }))()),
  };
  const first = await exchange();
  refusals.anotherAppsToken = await refusal(oidc.refreshTokenGrant(anotherApp, first.refresh_token));
  const second = await oidc.refreshTokenGrant(config, first.refresh_token);
  const userinfo = await oidc.fetchUserInfo(config, second.access_token, first.claims().sub);
  refusals.reusedCode = await refusal(exchange());
  refusals.afterReuse = await refusal(oidc.refreshTokenGrant(config, second.refresh_token));

  const switched = await (await authorize(config, { tenant: "globex", prompt: "none" }))();
  await oidc.tokenRevocation(config, switched.refresh_token);
  refusals.afterRevocation = await refusal(oidc.refreshTokenGrant(config, switched.refresh_token));
  const benches = [first, second, switched].map((tokens) => tokens.claims().org_slug);
  return { benches, email: userinfo.email, refusals, idToken: switched.id_token };
}

const post = await configure(confidential);
const basic = await configure(confidential, oidc.ClientSecretBasic(confidential.secret));
const none = await configure(open, oidc.None());
const journeys = { none: await journey(none, post), basic: await journey(basic, none), post: await journey(post, none) };
const signOut = oidc.buildEndSessionUrl(post, { id_token_hint: journeys.post.idToken, post_logout_redirect_uri: signedOut });
const afterSignOut = [await browse(signOut), await refusal((await authorize(post, { prompt: "none" }))())];
console.log(JSON.stringify({ journeys, afterSignOut }));
