/** Finds the chatbot, gets the learner in, and starts the chat. */

import { Api, getChatbot, listChatbots } from "./api.js";
import { Chat } from "./chat.js";
import { glyph } from "./dom.js";
import { askForCode, showChooser, showObstacle } from "./gate.js";
import { explainRefusal } from "./wording.js";

const SIGN_IN = "This tutor is for signed-in learners. Sign in to your course site and open it from there.";
const WRONG_CODE = "That code is not right. Check it, or ask your teacher for the current one.";

/** Null when the learner has been given a choice. */
async function findChatbot() {
  const name = new URLSearchParams(location.search).get("chatbot");
  for (;;) {
    try {
      if (name) return await getChatbot(name);
      const chatbots = await listChatbots();
      if (chatbots.length === 1) return chatbots[0];
      if (chatbots.length) return showChooser(chatbots) ?? null;
      await showObstacle("Sign in first", SIGN_IN);
    } catch (error) {
      await (error.status === 404
        ? showObstacle("No such tutor", "Check the address, or ask your teacher for the link.")
        : showObstacle("The tutor is not available", explainRefusal(error)));
    }
  }
}

/** Asks for whatever the server wants, until it gives the learner's conversations. */
async function enter(api) {
  const coded = api.chatbot.access === "code";
  for (;;) {
    try {
      return await api.conversations();
    } catch (error) {
      // A wrong code and a bad sign-in token are both 401, and differ only in their message.
      if (coded && error.status === 401 && /class code/i.test(error.message)) {
        api.code = await askForCode(api.chatbot, api.code, api.code && WRONG_CODE);
      } else if (coded && error.status === 429) {
        api.code = await askForCode(api.chatbot, api.code, explainRefusal(error));
      } else if (error.status === 401) {
        await showObstacle("Sign in first", api.token ? explainRefusal(error) : SIGN_IN);
      } else {
        await showObstacle("The tutor is not available", explainRefusal(error));
      }
    }
  }
}

for (const element of document.querySelectorAll("[data-icon]")) element.prepend(glyph(element.dataset.icon));

const chatbot = await findChatbot();
if (chatbot) {
  const api = new Api(chatbot);
  await new Chat(api, () => enter(api)).start();
}
