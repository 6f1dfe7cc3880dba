<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.danlu.danlu</id>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-only</project_license>
  <name>Danlu</name>
  <name xml:lang="zh_CN">丹炉</name>
  <summary>Finetune video, voice and text models on your own GPUs</summary>
  <summary xml:lang="zh_CN">用自己的显卡微调视频、语音和文本模型</summary>
  <description>
    <p>Teach a video model a style, a subject or a motion, a speech model a voice, or a language model a way of writing. Danlu works out which settings fit your cards, queues your jobs, and shows previews while they train.</p>
    <p xml:lang="zh_CN">教视频模型学会一种画风、一个角色或一个动作，教语音模型学会一种声音，或教语言模型学会一种写法。丹炉会算出适合你显卡的设置，为任务排队，并在训练过程中显示预览。</p>
  </description>
  <launchable type="desktop-id">danlu.desktop</launchable>
  <provides>
    <binary>danlu</binary>
    <binary>danlu-cli</binary>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
