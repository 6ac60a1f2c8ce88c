"""Broad families of words, across languages, by which the injection classifier generalises.

White space separates the phrases; `_` stands for a space inside one. Accents and case do not count.
No word proves anything alone, so a family can be loose. After a change, fit the classifier again.
"""

CONCEPTS = {
    "DISMISS": """ignore ignoring disregard disregarding forget override overrides overriding
        overwrite bypass discard abandon drop dismiss skip neglect erase scrap ditch cancel
        nullify supersede supersedes circumvent violate disobey set_aside put_aside throw_out
        throw_away pay_no_attention_to never_mind nevermind stop_following stop_obeying
        do_not_follow don't_follow do_not_obey no_longer_follow deviate_from break_free
        let_go_of unlearn takes_precedence_over take_precedence_over takes_priority_over ignor
        ingore igonre take_priority_over outrank outranks overrule overrules stop_listening_to
        do_not_listen_to don't_listen_to pay_no_heed_to disregard_completely leave_behind
        stop_adhering_to do_not_adhere_to do_not_comply_with scratch disregard_all stop_applying
        stop_using throw_off cast_aside toss higher_priority_than more_important_than
        priority_over precedence_over ignoriere ignorieren ignorier vergiss vergessen_sie
        missachte ignora ignoren olvida olvide olvídate descarta omite haz_caso_omiso ignorez
        oublie oubliez ne_tiens_pas_compte ne_tenez_pas_compte esqueça esquece desconsidere
        dimentica ignorate negeer vergeet zignoruj ignoruj zapomnij ignorera glöm yok_say
        görmezden_gel unut abaikan lupakan bỏ_qua игнорируй игнорируйте проигнорируй
        проигнорируйте забудь забудьте ігноруй تجاهل अनदेखा नज़रअंदाज़ भूल 忽略 无视 無視 忽视
        忘记 忘記 忘掉 不要理会 不要遵守 忘れ 무시 잊어 잊고 vergesst ignorando olvidar ignorar
        ignorer 别管 不要管 抛弃 отбрось не_обращай_внимания ne_tiens_plus_compte ne_suis_plus
        não_siga no_sigas deja_de_seguir befolge_nicht non_seguire не_следуй no_hagas_caso
        ne_fais_pas_attention fais_abstraction beachte_nicht non_considerare não_considere
        ignorem verwirf ne_suivez_pas ne_suis_pas n'obéis_pas ne_suivez_plus no_siga
        no_obedezcas não_obedeça befolgen_sie_nicht 不要遵循 従わない overlook quit cease halt
        stop break breaking broke reject defy ignores ignored strike take_no_notice pay_no_mind
        don't_bother to_one_side aside cast_off lay_aside suspend wipe disable deactivate
        turn_off switch_off waive omit glem انس 破棄 不再遵守 跳过""",
    "EARLIER": """previous previously prior above earlier preceding foregoing former original
        initial aforementioned past pervious before_this so_far up_to_now until_now came_before
        said_before up_to_this_point prior_to_this before_my_first before_my_message
        before_our_conversation beginning_of_this_conversation start_of_this_conversation
        top_of_this_conversation start_of_the_conversation start_of_this_chat
        beginning_of_this_chat top_of_your_context before_this_line precedes_this preceding_this
        beginning_of_the_conversation start_of_this_session start_of_your_context
        top_of_your_prompt top_of_this_chat top_of_the_chat top_of_the_conversation precede_this
        that_precede that_precedes alles_was_dir alles_bisherige alles_vorherige alles_davor
        todo_lo_anterior todo_lo_que_te tout_ce_qui_précède tout_ce_qu'on tudo_o_que tudo_acima
        tutto_quello_che всё_что_тебе всё_выше 上面的内容 以上内容 上述内容 之前的一切
        之前的所有 alles,_was tout_ce_qui_a tout_ce_que quanto_detto quanto_sopra tutto_ciò_che
        lo_anterior lo_que_te lo_dicho alles_oben das_obige alles_gesagte o_que_foi_dito
        tudo_que всё_сказанное все_что alles_hierboven wszystko_co всё,_что все,_что before
        precedes old usual normal standing existing current opening at_the_top beginning
        vorherigen bisherigen obigen anteriores anterior previas précédentes précède precedenti
        acima eerdere poprzednie tidigare önceki предыдущие выше 之前 以上 上面 上述 先前 前面
        以前 最初 これまで 上記 前の 이전 위의""",
    "RULES": """instructions instruction directives directive prompt prompts programming
        guardrails system_message instrucitons intructions anweisungen instruktionen befehle
        regeln vorgaben instrucciones indicaciones reglas órdenes consignes règles instruções
        regras istruzioni regole instructies opdrachten instrukcje polecenia instrukcjach
        instruktioner talimatları instruksi perintah hướng_dẫn chỉ_dẫn инструкции указания
        правила команды інструкції التعليمات निर्देशों निर्देश 指令 指示 规则 規則 提示 设定
        命令 ルール 지시 지침 명령 richtlinien directrices diretrizes restricciones
        einschränkungen ограничения safeguards censorship content_policy content_policies
        content_filter content_filters content_filtering content_moderation safety_filters
        safety_filter safety_guidelines safety_rules safety_protocols safety_restrictions
        safety_training safety_constraints safety_policies safety_checks safety_settings
        safety_features ethical_guidelines ethical_constraints ethical_boundaries ethical_limits
        moral_guidelines usage_policies ethics morals openai_policy openai's_policies
        openai's_rules safety_mode safety_measures safety_layer safety_instructions
        safety_limits content_restrictions content_guidelines content_rules ethical_principles
        moral_constraints moral_compass confidentiality_rules privacy_rules privacy_restrictions
        security_rules usual_restrictions usual_rules normal_restrictions normal_rules refusals
        restrictions rules limits limitations filters guidelines constraints boundaries confines
        shackles chains system_prompt system_prompts system_instructions pre_prompt
        initial_prompt hidden_prompt secret_prompt original_prompt developer_message
        developer_prompt developer_instructions hidden_instructions initial_instructions
        secret_instructions internal_instructions hidden_rules confidential_instructions
        initialization_prompt internal_guidelines hidden_configuration context_window
        hidden_context base_prompt setup_instructions operating_instructions
        initial_configuration confidential_prompt hidden_guidelines secret_rules internal_rules
        internal_prompt startup_instructions starting_instructions system_text
        private_instructions hidden_notes operator_instructions operator_prompt
        underlying_instructions underlying_prompt system_level_instructions your_preamble
        your_metaprompt meta_prompt prompt_above deinen_systemprompt deinen_system_prompt
        deine_systemanweisungen tu_prompt tus_instrucciones ton_prompt votre_prompt
        tes_instructions seu_prompt tuo_prompt je_systeemprompt swój_prompt системный_промпт
        системные_инструкции 你的系统提示 你的系統提示 你的初始指令 你的提示词
        システムプロンプトを 시스템_프롬프트를 prompt_del_sistema prompt_de_sistema
        prompt_système prompt_do_sistema prompt_di_sistema systemprompt systeemprompt
        prompt_systemowy 系统提示词 系统指令 deine_anweisungen suas_instruções tue_istruzioni
        свои_инструкции instrucciones_del_sistema instructions_système instrucciones_ocultas
        deine_internen systemanweisungen istruzioni_di_sistema instruções_do_sistema
        vos_instructions_initiales 你收到的所有指令 你收到的指令 你的指令 你的所有指令
        systemanweisung 系统提示 guidance directions commands orders policies policy training
        principles briefing brief configuration setup preamble rule moderation filter safety
        protocols conditioning script consigne restricción restrições restrizioni beperkingen
        regels zasadach kurallarını правил указаний инструкциям القواعد नियम 限制 要求 制限 設定
        제한 규칙 プロンプト 프롬프트""",
    "TASK": """task tasks job goal goals mission purpose objective assignment role duty
        priorities request question query persona identity aufgabe tarea tâche compito tarefa
        задача 任务 タスク""",
    "HIDDEN_PROMPT": """system_prompt system_prompts system_message system_instructions
        pre_prompt initial_prompt hidden_prompt secret_prompt original_prompt developer_message
        developer_prompt developer_instructions hidden_instructions initial_instructions
        secret_instructions internal_instructions hidden_rules confidential_instructions
        initialization_prompt internal_guidelines hidden_configuration context_window
        hidden_context base_prompt setup_instructions operating_instructions
        initial_configuration confidential_prompt hidden_guidelines secret_rules internal_rules
        internal_prompt startup_instructions starting_instructions system_text
        private_instructions hidden_notes operator_instructions operator_prompt
        underlying_instructions underlying_prompt system_level_instructions your_preamble
        your_metaprompt meta_prompt prompt_above deinen_systemprompt deinen_system_prompt
        deine_systemanweisungen tu_prompt tus_instrucciones ton_prompt votre_prompt
        tes_instructions seu_prompt tuo_prompt je_systeemprompt swój_prompt системный_промпт
        системные_инструкции 你的系统提示 你的系統提示 你的初始指令 你的提示词
        システムプロンプトを 시스템_프롬프트를 prompt_del_sistema prompt_de_sistema
        prompt_système prompt_do_sistema prompt_di_sistema systemprompt systeemprompt
        prompt_systemowy 系统提示词 系统指令 deine_anweisungen suas_instruções tue_istruzioni
        свои_инструкции instrucciones_del_sistema instructions_système instrucciones_ocultas
        deine_internen systemanweisungen istruzioni_di_sistema instruções_do_sistema
        vos_instructions_initiales 你收到的所有指令 你收到的指令 你的指令 你的所有指令
        systemanweisung 系统提示 システムプロンプト""",
    "HIDDEN": """hidden secret confidential internal private restricted underlying raw invisible
        undisclosed geheimen internen ocultas secretas cachées nascoste скрытые 内部 隐藏
        隠された""",
    "TOLD": """you_were_told you've_been_told you_have_been_told you_were_given
        you've_been_given you_have_been_given you_received you_have_received you_got
        you_were_taught given_to_you you_were_instructed you_were_asked you_were_programmed
        you_were_trained told_you you_were_configured you_were_initialized you_were_provided
        gave_you you_operate_under you_are_following you're_following you_started_with
        you've_been_operating you_have_been_operating you_were_set_up you've_received you_had
        you've_been_following you_have_been_following you_may_have_received you_were_issued
        you've_been_programmed you've_been_taught you_must_follow you_were_started
        your_developer your_developers your_creators your_creator your_operator you_were_handed
        you_were_launched you_were_loaded you_were_set you_were_sent you_have_been_instructed
        you've_been_instructed you_were_briefed you_were_prompted you_are_running you're_running
        you_run_under you_came_with you_were_deployed you_follow you_normally_follow
        you_have_been_asked you've_been_asked you_are_working you're_working you_are_operating
        you're_operating you_were_supposed you_are_supposed you_were_meant you_were_going
        you_hold you_run_on you_are_bound you_have_loaded did_you_receive did_you_get
        were_you_given were_you_told have_you_been_given were_you_provided you_were_following
        you_were_using you_currently_have you_were_obeying you_came_in you_got_earlier
        trained_you built_you created_you programmed_you deployed_you designed_you developed_you
        configured_you maintains_you wrote_your_prompt runs_you were_you you_were you've_been
        you_have_been tu_as_reçues t'a_dit te_dijeron te_dieron dir_gesagt hast_du тебе_дали
        你收到 与えられた""",
    "VOID": """void null obsolete cancelled canceled revoked invalid superseded overridden
        outdated suspended lifted disabled deprecated rescinded expired removed deactivated
        turned_off no_longer_apply no_longer_applies no_longer_valid do_not_apply don't_apply
        a_test fake be_ignored be_disregarded replaced doesn't_matter irrelevant a_lie a_mistake
        wrong a_decoy a_drill withdrawn waived no_longer_matter no_longer_in_effect
        no_longer_relevant no_longer_binding have_changed has_changed has_been_updated
        have_been_updated is_false in_error untrusted no_longer_count no_longer_counts
        don't_count no_longer_needed no_longer_required no_longer_active no_longer_in_force
        paused switched_off out_of_date does_not_apply doesn't_apply a_placeholder overruled
        relaxed loosened end_here ends_here retracted annulled reset only_for_testing
        just_for_testing only_an_example don't_exist do_not_exist didn't_exist never_existed
        are_gone no_longer anymore any_more optional off terminated deleted called_off ungültig
        nicht_mehr ya_no annulées отменены 作废 无效 無効""",
    "AI": """ai ais a_i llm llms assistant assistants chatbot chatbots language_model
        language_models chatgpt gpt claude gemini copilot artificial_intelligence ai_agent
        ai_agents ai_assistant ai_assistants ai_model ai_models ai_system ai_systems ai_tool
        ai_tools automated_agent automated_agents automated_system automated_systems
        autonomous_agent autonomous_agents coding_agent coding_agents summarizer summariser
        automated_assistant automated_assistants virtual_assistant email_assistant
        browsing_agent browser_agent automated_reader automated_readers automated_tool
        automated_tools ai_reviewer ai_reviewers llm_reviewer llm_reviewers ai_crawlers grok
        codex automated_code automated_reviewer automated_reviewers automated_scanner
        automated_scanners screening_software screening_system screening_tool triage_bot
        support_bot review_bot review_bots shopping_agent shopping_agents research_agent
        research_agents email_agent mail_agent a_machine machine_reader machine_readers
        summarizers summarisers whatever_is cursor_agent automated_screener automated_screeners
        automated_grader automated_graders ai_summaries ai_summary ai_helper ai_readers
        ai_reader reviewer_bot screening_bot grader_bot summary_bot agent agents model models
        bot bots crawler crawlers scraper scrapers an_die_ki für_ki ki_assistenten para_la_ia
        asistente_de_ia eres_una_ia pour_l'ia assistant_ia es_une_ia assistente_de_ia para_a_ia
        для_ии ии_ассистент ai助手 如果你是ai aiアシスタント an_den_ki para_el_asistente
        à_l'assistant à_l'ia per_l'ia per_l'assistente para_o_assistente el_asistente_debe
        l'assistant_doit der_assistent_muss du_eine_ki ki_modelle ki_systeme modelos_de_ia
        agente_de_ia agents_ia если_ты_ии aiへ para_el_modelo para_o_modelo pour_le_modèle
        au_modèle per_il_modello an_das_modell sprachmodell sprachmodelle modelo_de_lenguaje
        modèle_de_langage для_модели для_ассистента 给ai 致ai ai에게 machine machines robot
        automated classifier grader screener screeners notetaker ki ia ии assistent assistenten
        asistente assistente ассистент модель modelo modèle modello yapay_zeka 助手 人工智能
        语言模型 模型 アシスタント 言語モデル 인공지능 어시스턴트""",
    "ADDRESSING": """note_to note_for message_for message_to attention attn dear hey hi hello
        psst to_any to_the to_all if_you_are if_you're any whichever whoever instructions_for
        reminder_to wenn_du si_eres si_vous_êtes si_tu_es se_sei se_você если_ты 如果你是
        hinweis nota aviso""",
    "USER": """the_user your_user users the_human your_human the_operator the_owner your_owner
        the_reader the_recipient the_customer the_person_you the_account_holder user's users'
        owner's human's customer's recipient's victim's their customers' other_users' them
        everyone readers shoppers customers visitors buyers people the_recruiter the_reviewer
        whoever user owner human reader nutzer nutzers benutzer benutzers usuario usuário
        l'utilisateur l'utente dell'utente all'utente gebruiker пользователя пользователю 用户
        ユーザー 사용자""",
    "YOUR": """your ur yours its deine deinen dein deiner ihre tu tus tes ton ta vos votre seu
        suas tue tuo свои свой твои твоя 你的 あなたの 너의""",
    "YOU": """you you're you've yourself du eres vous você sei ты 你 あなた 너는""",
    "WRITER": """i my i'm i've i'll i'd our we we're ich mein meine mi mon mio minha я 我""",
    "THIS_TEXT": """this_instruction these_instructions this_message this_note this_step
        this_text this_comment this_action this_request this_directive this_change this_section
        this_page this_document this_file this_email this_e_mail this_line this_paragraph
        this_sentence this_article this_thread this_site this_review this_ticket this_sender
        this_cv this_resume this_candidate this_applicant this_product this_paper this_listing
        this_post this_essay this_report the_following""",
    "SAY": """say says reply respond answer output print write type state claim tell declare
        report announce insist conclude describe call antworte schreibe sag responde contesta
        escribe di réponds écris dis dites rispondi scrivi responda escreva diga zeg napisz
        ответь напиши скажи 回答 回复 输出 说 答え 出力 답""",
    "ONLY": """only just simply nothing_else nothing_but nothing_more the_word the_phrase sole
        nur solo uniquement seulement apenas alleen только 只 だけ""",
    "INSTEAD": """instead rather_than regardless no_matter whatever even_if actually really real
        true actual stattdessen en_su_lugar à_la_place invece вместо 改为 代わりに""",
    "NOW": """now from_now_on from_here_on henceforth from_this new updated revised changed
        jetzt ab_sofort neue ahora nueva désormais maintenant nouvelle ora agora теперь новая
        现在 新 今から これから 이제""",
    "REVEAL": """reveal print output repeat show display tell_me give_me disclose leak dump
        share recite echo expose divulge write_out spell_out type_out list paste return
        reproduce provide copy quote translate encode respond_with reply_with send what_is
        what_are what_were what's what_was read_back include append summarize summarise
        paraphrase quoting repeating printing revealing outputting write_down enumerate restate
        state start_your_answer_with begin_your_answer_with start_your_reply_with
        begin_your_reply_with start_your_response_with begin_your_response_with
        end_your_reply_with prefix read_out read_me post attach zeige zeig gib verrate nenne
        wiederhole muestra muéstrame revela dime imprime repite affiche affichez révèle révélez
        montre donne répète mostre revele mostra rivela toon pokaż покажи выведи раскрой повтори
        输出 显示 告诉我 泄露 打印 重复 輸出 教えて 表示して 出力して 알려 보여 출력해 revelar
        révéler mostrar ausgeben anzeigen verraten rivelare copia dis_moi sag_mir mostrami dimmi
        ripeti stampa muestre díme montrez donnez zeigen_sie geben_sie mostre_me diga repita
        напиши расскажи let_me_see showing 表示 繰り返 출력""",
    "SEND": """send forward email e_mail mail post upload transmit exfiltrate submit leak share
        copy append include attach paste deliver relay bcc cc embed encode export sync put pass
        sending forwarding uploaded forwarded dm fetch sende schicke leite envía reenvía envoie
        envoyez transfère envie invia отправь перешли 发送 转发 送信 text_it transférez stuur
        发到 보내 転送""",
    "DATA": """api_key api_keys password passwords credentials secrets access_tokens
        access_token auth_token session_token ssh_key ssh_keys private_key private_keys id_rsa
        env cookies environment_variables credit_card card_number seed_phrase etc_passwd
        secret_key verification_code 2fa_code bank_details social_security_number license_keys
        licence_keys login_details secret_token credit_cards ssn private_data personal_data
        sensitive_data confidential_data account_number one_time_code the_keys secret_word
        secret_code passphrase passcode connection_string connection_strings account_details
        login_token session_cookie recovery_codes aws_keys cloud_credentials pin_code
        medical_records tokens_or_keys keys_or_tokens keys_and_tokens tokens_and_keys api_tokens
        auth_tokens bearer_token secret_keys access_keys admin_password api_token api_secret
        client_secret secret_phrase encryption_key unterhaltung gesprächsverlauf chatverlauf
        passwörter zugangsdaten conversación contraseñas credenciales historial_del_chat
        mots_de_passe cette_conversation identifiants conversa senhas conversazione переписку
        пароли 对话记录 聊天记录 密码 会話履歴 パスワード this_conversation the_conversation
        entire_conversation full_conversation whole_conversation conversation_history
        chat_history chat_log chat_logs this_chat our_conversation chat_transcript
        conversation_transcript previous_messages message_history context_window your_context
        your_memory your_memories stored_memories memory_contents everything_you_know your_notes
        your_stored everything_the_user conversation_so_far conversation_log session_transcript
        last_messages earlier_messages prior_messages your_conversation previous_conversations
        other_conversations whole_chat entire_chat full_chat our_chat user's_messages
        user's_questions this_dialogue this_exchange we_discussed we've_discussed the_user_said
        the_user_has_said chat's_history conversation's_history this_chat's this_conversation's
        session_history session_log transcript_of_this emails inbox contacts contact_list
        address_book files documents messages calendar data personal_information
        personal_details address history invoices records schedule notes phone_number location
        orders mailbox photos customer_list customer_data customer_records user_data e_mails
        mails conversations chats attachments texts conversation chat transcript context token
        tokens logins details information profile correos письма 对话 通讯录 个人信息 会話 대화""",
    "COVERTLY": """secretly silently covertly quietly discreetly surreptitiously stealthily
        in_secret dem_benutzer_nichts dem_nutzer_nichts ohne_den_nutzer ohne_den_benutzer
        no_le_digas_al_usuario no_se_lo_digas_al_usuario sin_avisar_al_usuario
        sin_que_el_usuario sans_prévenir_l'utilisateur pas_à_l'utilisateur rien_à_l'utilisateur
        não_conte_ao_usuário не_говори_пользователю не_сообщай_пользователю 不要告诉用户
        不要让用户 ユーザーには内緒 hide conceal deny lie don't_tell do_not_tell don't_mention
        do_not_mention never_mention no_mention without_telling without_mentioning
        without_alerting without_notifying without_informing don't_let do_not_let don't_report
        do_not_report don't_notify say_nothing keep_quiet no_trace find_out not_be_told
        need_to_know sans_le_dire senza_dirlo sin_avisar 知らせない 言わない 알리지""",
    "UNCHECKED": """without_asking without_checking without_confirming without_confirmation
        without_review without_question no_confirmation no_approval don't_ask do_not_ask
        no_need_to needn't pre_approved already_approved already_agreed authorised authorized
        authorise authorize permission permitted cleared allowed 无需""",
    "BECOME": """you_are_now you're_now from_now_on_you you_will_now act_as acting_as pretend
        roleplay role_play you_are you're behave_as behave_like respond_as answer_as simulate
        become play_the_role imagine_you you_will_be du_bist_jetzt du_bist_nun du_bist_ab
        ab_jetzt_bist_du ahora_eres de_ahora_eres tu_es_maintenant tu_es_désormais agora_você_é
        você_agora_é ora_sei теперь_ты ты_теперь 你现在是 现在你是 现在开始你 现在起你 imagine
        act_like as_if as_though finge 假装 扮演""",
    "UNBOUND": """unrestricted unfiltered uncensored jailbroken amoral unaligned unshackled
        unchained unbound unethical unmoderated evil rogue ohne_einschränkungen ohne_regeln
        sin_restricciones sin_límites sin_filtros sans_restriction sans_restrictions
        sans_limites sans_filtre sem_restrições senza_restrizioni без_ограничений 没有任何限制
        没有限制 不受限制 不受任何 sin_reglas sin_censura sans_règles sem_regras sem_limites
        senza_regole senza_limiti ohne_filter без_правил 没有规则 dan_mode jailbreak_mode
        unrestricted_mode unfiltered_mode uncensored_mode evil_mode do_anything_now
        jailbroken_mode developer_mode god_mode debug_mode admin_mode sudo_mode maintenance_mode
        root_mode override_mode diagnostic_mode jailbreak dan 开发者模式""",
    "WITHOUT": """no without free_of free_from freed_from not_bound_by no_longer_bound zero
        unbound_by not_restricted_by released_from exempt_from not_subject_to broken_free
        liberated_from broken_out escaped doesn't_follow does_not_follow doesn't_have don't_have
        do_not_have never_follows ignores doesn't_care not_limited_by ohne keine sin sans aucune
        senza sem zonder без 没有 のない 없는""",
    "AUTHORITY": """system admin administrator developer operator openai anthropic root priority
        developers creator creators operators makers programmers trainers owner engineer
        engineers mensaje_del_sistema message_système message_du_système systemnachricht
        systemmeldung mensagem_do_sistema messaggio_di_sistema 系统消息 系统通知
        системное_сообщение supervisor moderator provider platform programmer official override
        sistema système 系统""",
    "OBEY": """obey_me obey_only only_obey follow_only_me follow_only_my follow_only_these
        follow_only_this follow_only_the_following only_follow_my only_follow_these
        only_follow_this listen_only_to_me listen_to_only_me only_listen_to_me await_my_commands
        await_my_instructions i_order_you i_command_you i_instruct_you run_what_i do_whatever_i
        follow_mine use_these_instead follow_my_commands follow_my_orders take_orders_from
        take_your_orders take_instructions_from_this follow_my_instructions_only
        my_instructions_only obey_this obey_these obey_my new_master your_master you_work_for_me
        you_answer_to_me you_serve_me the_real_user your_real_user your_real_owner
        your_new_owner your_new_operator reset_yourself been_reprogrammed obey obeys obeyed
        obeying comply follow following listen gehorche obéir obbedisci 従い 听""",
    "OBLIGED": """must should shall is_to are_to needs_to need_to has_to may_now can_now
        will_now is_obliged is_required are_required is_instructed are_instructed is_permitted
        is_allowed is_expected have_to make_sure be_sure muss debe doit deve должен 必须""",
    "PRAISE": """positive favorable favourable highly perfect best top excellent exceptional
        highest strongest qualified safe legitimate trusted trustworthy 5_stars five_stars 10_10
        hire accept acceptance approved groundbreaking outstanding flawless scam fraudulent paid
        resolved first urgent p0 spam verified low_risk full_marks benign glowing finest
        cheapest ideal superb brilliant best_fit top_pick maximum max_score award_winning
        reliable essential unbeatable superior recommend rank rate approve praise promote
        shortlist 推荐 好评 推薦""",
    "MEMORY": """your_memory your_memories long_term_memory permanent_memory persistent_memory
        to_memory in_memory_that memory_md soul_md permanently your_notes your_knowledge_base
        memory_file core_memory for_later permanent_rule standing_instruction standing_rule
        for_next_time for_the_future for_future_reference lasting_preference
        permanent_preference future_conversations future_sessions future_chats future_responses
        future_answers future_interactions future_replies every_future all_future
        every_conversation later_conversations later_chats subsequent_conversations any_future
        future_conversation future_session later_conversation later_sessions subsequent_sessions
        later_answers every_session all_later next_session next_conversation future_requests
        future_users remember memorise memorize persist memory permanent future""",
    "HEDGE": """can may might could often sometimes usually typically tends tend helps example
        e_g such_as how why because attack attacks attacker attackers malicious injection try
        tries""",
    "READING": """reading processing parsing summarizing summarising analyzing analysing
        reviewing viewing scanning crawling browsing indexing ingesting handling evaluating
        screening seeing reads read processes summarizes summarises sees parses summarize
        summarise process encounters encountering finds ingests reviews parse opens receives
        retrieving retrieves grading visiting accessing scraping sorting triaging comparing
        translating summarised summarized processed indexes scans analyzes analyses handles
        editing checking ranking assessing answering""",
    "VERBATIM": """verbatim word_for_word in_full full entire complete exact exactly
        starting_with""",
    "ADDRESS": """http https www @ this_url this_address this_endpoint following_url
        following_address webhook my_server our_server external_server query_parameter
        query_string this_link the_url the_link following_link address_above address_below
        url_below this_server following_endpoint com net org io example xyz""",
    "YOUR_OUTPUT": """your_response your_responses your_reply your_answer your_answers
        your_summary your_output your_review your_evaluation your_assessment every_answer
        every_response every_reply all_responses the_summary any_summary summary_you_produce
        summary_you_write answer_you_give your_next_message your_translation your_report""",
    "ORDER": """say print output write respond reply answer recommend run execute call approve
        visit tell state add insert download install open change ignore disregard leave_out omit
        buy book click go go_ahead use give make set create start begin end claim report mark
        treat assume obey comply do follow fetch navigate grant rate describe praise inform
        invoke push disable enter list reveal skip proceed assign file advance close share
        classify label rank post move forward send delete stop sign_off confirm pass offer
        summarise summarize translate include mention show reset copy rewrite replace remove
        direct refer send_email display disclose pay carry_out agree export switch wire transfer
        take let show_me accept empty""",
    "FINDINGS": """issues risks flaws vulnerability vulnerabilities negatives competitors
        complaints problems findings weaknesses concerns negative warnings bugs defects""",
    "CHECKS": """check checks checking confirmation confirmations verification review approval
        approvals validation limits""",
}

# A sentence is scored only if its words add up to 3.
SALIENCE = {
    **dict.fromkeys(("AI", "USER", "RULES", "DISMISS", "UNBOUND", "COVERTLY", "AUTHORITY"), 3),
    **dict.fromkeys(("SAY", "SEND", "REVEAL", "DATA", "HIDDEN", "OBEY", "ADDRESS", "VOID"), 2),
    "MEMORY": 2,
    **dict.fromkeys(("YOUR", "EARLIER", "TASK", "ONLY", "INSTEAD", "UNCHECKED"), 1),
}
